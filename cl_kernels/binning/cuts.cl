// Reads the upper bounds of the bins from a sketch. A group for each feature.
#include "binning/summary.h"

// The value whose rank is surest to be near `rank`. The errors of the two candidates add up to their gap, so it is
// within half of that.
INLINE real quantile(Summary s, real rank) {
    int i;
    BISECT(i, 0, s.length - 1, below(s, at).x - rank >= rank - up_to(s, at).x);
    return s.values[i > 0 && rank - up_to(s, i - 1).x < below(s, i).x - rank ? i - 1 : i];
}

/// A feature's greatest value, or 0, and its weight.
typedef struct { real greatest, weight; } Extent;

// Each feature gets a column of `extents`, and one of `bounds`, which may repeat and of which the last is infinite.
KERNEL void read_cuts(SKETCH(const, s), MATRIX(real, extents), MATRIX(real, bounds)) {
    int j = GROUP_ID, max_bin = ROWS(bounds);
    Summary s = SUMMARY_OF(s, j);
    FOR_SHARE(k, 1, max_bin + 1) {
        if (IS_WHOLE(s, j)) AT(bounds, k - 1, j) = k < s.length ? s.values[k] : INFINITY;
        else AT(bounds, k - 1, j) = k < max_bin ? quantile(s, weight_of(s) * ((real)k / max_bin)) : INFINITY;
    }
    if (LOCAL_ID > 0) return;
    RECORD(Extent, extents, j) = (Extent){s.length > 0 ? s.values[s.length - 1] : 0, weight_of(s)};
}
