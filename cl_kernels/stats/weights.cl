// Checks a batch's weights. The groups share the rows evenly.
#include "include/group.h"
#include "stats/findings.h"

// Unless `squares` is empty, each group leaves the sum of its weights' squares there.
KERNEL void check_weights(MATRIX(const datum, weights), MATRIX(int, findings), MATRIX(real, squares)) {
    __local real scratch[GROUP];
    long share = (LENGTH(weights) + GROUP_COUNT - 1) / GROUP_COUNT, end = min(LENGTH(weights), (GROUP_ID + 1) * share);
    int zeros = 0, bad = INT_MAX;
    real sum = 0;
    #pragma unroll 8
    FOR_SHARE(i, GROUP_ID * share, end) {
        datum weight = ITEM(weights, i);
        zeros += weight == 0;
        if (!(weight >= 0 && isfinite(weight))) bad = min(bad, (int)i);
        if (LENGTH(squares) > 0) sum += square(weight);
    }
    if (zeros > 0) atomic_add(&FOUND(ZERO_WEIGHTS), zeros);
    if (bad < INT_MAX) atomic_min(&FOUND(BAD_WEIGHT), bad);
    sum = group_sum(sum, scratch);
    if (LOCAL_ID == 0 && LENGTH(squares) > 0) ITEM(squares, GROUP_ID) = sum;
}
