// Checks a batch's weights. The groups share the rows evenly.
#include "include/group.h"
#include "stats/findings.h"

// Each group leaves its figures. The squares are 0 unless it `sums_squares`.
KERNEL void check_weights(flag sums_squares, MATRIX(const datum, weights), MATRIX(int, findings),
                          MATRIX(real, of_weights)) {
    __local real scratch[GROUP];
    long share = (LENGTH(weights) + GROUP_COUNT - 1) / GROUP_COUNT, end = min(LENGTH(weights), (GROUP_ID + 1) * share);
    int zeros = 0, bad = INT_MAX;
    real sum = 0;
    datum lightest = INFINITY, heaviest = 0;
    #pragma unroll 8
    FOR_SHARE(i, GROUP_ID * share, end) {
        datum weight = ITEM(weights, i);
        zeros += weight == 0;
        if (!(weight >= 0 && isfinite(weight))) bad = min(bad, (int)i);
        if (weight > 0) lightest = fmin(lightest, weight), heaviest = fmax(heaviest, weight);
        if (sums_squares) sum += square(weight);
    }
    if (zeros > 0) atomic_add(&FOUND(ZERO_WEIGHTS), zeros);
    if (bad < INT_MAX) atomic_min(&FOUND(BAD_WEIGHT), bad);
    WeightFigures own = {group_sum(sum, scratch), -group_max(-lightest, scratch), group_max(heaviest, scratch)};
    if (LOCAL_ID == 0) OF_WEIGHTS(GROUP_ID) = own;
}

// 1 for each row with weight, and 0 for the rest. A work-item for each.
KERNEL void even_weights(MATRIX(const datum, weights), MATRIX(datum, even)) {
    if (GLOBAL_ID < LENGTH(weights)) ITEM(even, GLOBAL_ID) = ITEM(weights, GLOBAL_ID) > 0;
}
