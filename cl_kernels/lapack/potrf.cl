// Factors the lower triangle of a matrix of at most LEAF rows, in one group. The block starts at pivot `first` of the
// whole factorisation, and `info` keeps the earliest failure.
#include "blas/leaf.h"

// Work-items that share a row.
#define PHASES (GROUP > LEAF ? GROUP / LEAF : 1)

// Leaves L·D in place, where A = L·D·Lᵀ. Square roots wait until the end, so that a step needs one barrier.
INLINE void eliminate(__local real *triangle, int n) {
    for (int k = 0; k < n; k++) {
        sync_local();
        for (int i = k + 1 + LOCAL_ID / PHASES; i < n; i += GROUP / PHASES) {
            real multiplier = triangle[packed(i, k)] / triangle[packed(k, k)];
            for (int j = k + 1 + LOCAL_ID % PHASES; j <= i; j += PHASES)
                triangle[packed(i, j)] = fma(-multiplier, triangle[packed(j, k)], triangle[packed(i, j)]);
        }
    }
    sync_local();
}

KERNEL void potrf_leaf(int first, MATRIX(real, a), MATRIX(int, info)) {
    __local real triangle[PACKED_SIZE], roots[LEAF];
    int n = ROWS(a);
    for (int e = LOCAL_ID; e < n * LEAF; e += GROUP) {
        int i = e % LEAF, j = e / LEAF;
        if (j <= i && i < n) triangle[packed(i, j)] = AT(a, i, j);
    }
    eliminate(triangle, n);
    FOR_SHARE(j, 0, n) roots[j] = sqrt(triangle[packed(j, j)]);
    sync_local();
    for (int e = LOCAL_ID; e < n * LEAF; e += GROUP) {
        int i = e % LEAF, j = e / LEAF;
        if (j <= i && i < n) AT(a, i, j) = i == j ? roots[j] : triangle[packed(i, j)] / roots[j];
    }
    if (LOCAL_ID == 0 && (first == 0 || VALUE(info) == 0)) {
        int failure = 0;
        for (int j = n - 1; j >= 0; j--)
            if (!(roots[j] > 0 && isfinite(roots[j]))) failure = first + j + 1;
        VALUE(info) = failure;
    }
}
