// Lays each feature's values out as a run that can be sorted. A group takes `share` rows.
#include "binning/values.h"

// Features that a work-item reads together, which share cache lines when x lies by rows.
#define TOGETHER 8

// A missing value becomes infinity, which sorts last, and -0 becomes 0. Unless `weights` is empty, each column of
// `loads` gets a copy of it.
KERNEL void gather(long share, real missing, MATRIX(const real, x), MATRIX(const real, weights), MATRIX(real, run),
                   MATRIX(real, loads)) {
    for (long first = 0; first < COLS(x); first += TOGETHER) {
        FOR_SHARE(i, GROUP_ID * share, min(ROWS(x), (GROUP_ID + 1) * share)) {
            real values[TOGETHER];
            #pragma unroll
            for (int k = 0; k < TOGETHER; k++) values[k] = AT(x, i, min(first + k, COLS(x) - 1));
            #pragma unroll
            for (int k = 0; k < TOGETHER; k++) {
                if (first + k >= COLS(x)) break;
                AT(run, i, first + k) = is_missing(values[k], missing) ? INFINITY : values[k] + 0;
                if (LENGTH(weights) > 0) AT(loads, i, first + k) = ITEM(weights, i);
            }
        }
    }
}
