// Sets up each merge's secular equation, leaving out the eigenpairs that the merge does not change.
#include "lapack/eigen/tree.h"

// Cuts every coupling, which leaves 1×1 problems. A work-item for each row.
KERNEL void tear(MATRIX(const real, diagonal), MATRIX(const real, couplings), MATRIX(real, values),
                 MATRIX(real, vectors)) {
    long i = GLOBAL_ID;
    if (i >= LENGTH(values)) return;
    ITEM(values, i) = ITEM(diagonal, i) - fabs(ITEM(couplings, i)) - (i > 0 ? fabs(ITEM(couplings, i - 1)) : 0);
    AT(vectors, i, i) = 1;
}

// A work-item for each pole.
KERNEL void sort_poles(int level, MATRIX(const real, couplings), MATRIX(const real, values),
                       MATRIX(const real, vectors), MATRIX(real, reals), MATRIX(long, links)) {
    long i = GLOBAL_ID;
    if (i >= LENGTH(values)) return;
    Block block = block_holding(i, level, LENGTH(values));
    long place = rank_among(PASS(values), i, block.start, block.end);
    real sign = coupling_of(block, PASS(couplings)) < 0 ? -1 : 1;
    SORTED_POLE(place) = ITEM(values, i);
    SORTED_Z(place) = i < block.middle ? AT(vectors, block.middle - 1, i) : sign * AT(vectors, block.middle, i);
    SORTED_SOURCE(place) = i;
}

typedef struct { real pole, z; long source; } Entry;

INLINE void put(Entry entry, long place, long partner, MATRIX(real, reals), MATRIX(long, links)) {
    POLE(place) = entry.pole;
    Z(place) = entry.z;
    SOURCE(place) = entry.source;
    PARTNER(place) = partner;
}

// A pole is deflated if its weight is negligible, or if it is so near the next that a rotation can move its weight
// there. A work-item for each block.
KERNEL void deflate(int level, MATRIX(const real, couplings), MATRIX(real, reals), MATRIX(long, links)) {
    if (GLOBAL_ID >= 1L << level) return;
    Block block = block_at(GLOBAL_ID, level, ROWS(reals));
    if (block.start == block.end) return;
    real rho = fabs(coupling_of(block, PASS(couplings)));
    real size = fmax(fmax(fabs(SORTED_POLE(block.start)), fabs(SORTED_POLE(block.end - 1))), rho);
    // The whole matrix has at least unit size, so this change is within its rounding.
    real tolerance = EPSILON * fmax(size, (real)1);

    long front = block.start, back = block.end;
    Entry held = {0, 0, -1};
    for (long i = block.start; i < block.end; i++) {
        Entry next = {SORTED_POLE(i), SORTED_Z(i), SORTED_SOURCE(i)};
        if (rho * fabs(next.z) <= tolerance) {
            put(next, --back, -1, PASS(reals), PASS(links));
            continue;
        }
        if (held.source >= 0) {
            real length = sqrt(square(held.z) + square(next.z)), c = next.z / length, s = -held.z / length;
            real gap = next.pole - held.pole;
            if (fabs(gap * c * s) <= tolerance) {
                held.pole += gap * s * s;
                next.pole -= gap * s * s;
                next.z = length;
                put(held, --back, next.source, PASS(reals), PASS(links));
                COSINE(back) = c;
                SINE(back) = s;
            } else {
                put(held, front++, -1, PASS(reals), PASS(links));
            }
        }
        held = next;
    }
    if (held.source >= 0) put(held, front++, -1, PASS(reals), PASS(links));
    SURVIVORS_END(block) = front;
}
