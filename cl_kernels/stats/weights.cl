// Prepares and checks a batch's weights.
#include "include/group.h"
#include "stats/batch.h"

// Shares the rows evenly among the groups.
#define FOR_OWN_ROWS(i, rows)                                                                            \
    for (long share = ((rows) + GROUP_COUNT - 1) / GROUP_COUNT, i = GROUP_ID * share + LOCAL_ID; \
         i < min((long)(rows), (GROUP_ID + 1) * share); i += GROUP)

// A weight that is negative or not finite gets the root -1.
KERNEL void take_roots(MATRIX(const datum, weights), MATRIX(real, roots)) {
    FOR_OWN_ROWS(i, LENGTH(roots)) {
        real weight = ITEM(weights, i);
        ITEM(roots, i) = weight >= 0 && isfinite(weight) ? sqrt(weight) : -1;
    }
}

KERNEL void check_roots(MATRIX(const real, roots), MATRIX(int, flags)) {
    int zeros = 0, bad = INT_MAX;
    FOR_OWN_ROWS(i, LENGTH(roots)) {
        zeros += ITEM(roots, i) == 0;
        if (ITEM(roots, i) < 0) bad = min(bad, (int)i);
    }
    if (zeros > 0) atomic_add(&ZERO_WEIGHTS, zeros);
    if (bad < INT_MAX) atomic_min(&BAD_WEIGHT, bad);
}
