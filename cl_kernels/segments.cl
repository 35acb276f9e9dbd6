// The program behind segmented sums.
#include "ops/segments/walk.h"

INLINE terms row_in_order(const Walk *walk, MATRIX(const uint, order), MATRIX(const real, a), long i) {
    PREFETCH_TERMS(*walk, a, IN_ORDER(order, min(i + LEAD, walk->end - 1)));
    return load_terms(walk, PASS(a), IN_ORDER(order, i));
}

WALKING_KERNEL void sum_segments(SEGMENTS, MATRIX(const uint, order), MATRIX(const real, a)) {
    Walk walk = open_walk(PASS_SEGMENTS);
    WALK(walk, i, row_in_order(&walk, PASS(order), PASS(a), i));
}
