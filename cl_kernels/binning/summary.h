// One feature's part of a sketch: ascending values, each with bounds on its rank (Greenwald and Khanna).
//
// `below` is at least the weight of the data that is less than the value, and `up_to` at most the weight of what is not
// more. So below(i + 1) - up_to(i), the gap, bounds the weight between two entries. Merging adds the gaps of two
// summaries and their weights alike, so a bound on their ratio survives any number of merges. The least and the
// greatest value are always kept, and the last `up_to` is the whole weight.
#include "include/pair.h"
#include "binning/values.h"

// A column for each feature. `ranks` has two pairs for each value. `states` has the length, and whether every distinct
// value is there.
#define SKETCH(qualifier, s) \
    MATRIX(qualifier real, s##_values), MATRIX(qualifier real, s##_ranks), MATRIX(qualifier int, s##_states)
#define LENGTH_OF(s, j) AT(s##_states, 0, j)
#define IS_WHOLE(s, j) AT(s##_states, 1, j)
#define RANKS_OF(s, j) ((__global real4 *)&AT(s##_ranks, 0, j))
#define SUMMARY_OF(s, j) ((Summary){BOUNDED, &AT(s##_values, 0, j), &AT(s##_ranks, 0, j), LENGTH_OF(s, j)})

// A sorted run is a summary with no gaps. Its ranks are its indices, or else the running totals of its weights.
typedef enum { COUNTED, TOTALLED, BOUNDED } Ranking;
typedef struct { Ranking ranking; const __global real *values, *ranks; int length; } Summary;

INLINE real4 ranks_from(pair below, pair up_to) { return (real4)(below.x, below.y, up_to.x, up_to.y); }

// For i from -1.
INLINE pair up_to(Summary s, int i) {
    if (s.ranking == COUNTED || i < 0) return pair_of(i + 1);
    return s.ranking == TOTALLED ? pair_of(s.ranks[i]) : vload2(2 * i + 1, s.ranks);
}

// For i up to the length.
INLINE pair below(Summary s, int i) {
    return s.ranking == BOUNDED && i < s.length ? vload2(2 * i, s.ranks) : up_to(s, i - 1);
}

INLINE real weight_of(Summary s) { return up_to(s, s.length - 1).x; }

// The index after the last that has the value at i.
INLINE int end_of_ties(Summary s, int i) {
    int end;
    GALLOP(end, i + 1, s.length, s.values[at] > s.values[i]);
    return end;
}
