// Factors the lower triangle of a matrix of at most LEAF rows, in one group. The block starts at pivot `first` of the
// whole factorisation, and `info` keeps the earliest failure.
//
// The work-items form a square, and each holds the elements that lie a multiple of its side from its own place. The
// loop computes L·D, where A = L·D·Lᵀ; square roots wait until the end, so that a step needs one barrier.
#include "blas/leaf.h"

#define SQUARE (GROUP == 1 ? 1 : 16)
#define HELD (LEAF / SQUARE)
#define HELD_ROW(i) ((i) * SQUARE + LOCAL_ID % SQUARE)
#define HELD_COL(j) ((j) * SQUARE + LOCAL_ID / SQUARE)

// Takes the finished column k, which is among held columns `from`, out of the later ones.
INLINE void eliminate(real held[HELD][HELD], const __local real *triangle, int k, int from) {
    const __local real *column = triangle + packed(0, k);
    real pivot = column[k], inverse = 1 / pivot;
    UNROLL_ON_GPU
    for (int j = from; j < HELD; j++) {
        real entry = column[max(HELD_COL(j), k)], multiplier = QUOTIENT(entry, pivot, inverse);
        UNROLL_ON_GPU
        for (int i = j; i < HELD; i++)
            held[j][i] = fma(-multiplier, column[GROUP == 1 ? i : max(HELD_ROW(i), k)], held[j][i]);
    }
}

KERNEL void potrf_leaf(int first, MATRIX(real, a), MATRIX(int, info)) {
    __local real triangle[PACKED_SIZE], roots[LEAF];
    __local int failure;
    int n = ROWS(a);
    real held[HELD][HELD];
    UNROLL_ON_GPU
    for (int j = 0; j < HELD; j++)
        UNROLL_ON_GPU
        for (int i = j; i < HELD; i++)
            held[j][i] = HELD_COL(j) <= HELD_ROW(i) && HELD_ROW(i) < n ? AT(a, HELD_ROW(i), HELD_COL(j)) : 0;

    UNROLL_ON_GPU
    for (int j = 0; j < HELD; j++)
        for (int k = j * SQUARE; k < min(n, (j + 1) * SQUARE); k++) {
            UNROLL_ON_GPU
            for (int i = j; i < HELD; i++)
                if (HELD_COL(j) == k && HELD_ROW(i) >= k) triangle[packed(HELD_ROW(i), k)] = held[j][i];
            sync_local();
            eliminate(held, triangle, k, j);
        }

    if (LOCAL_ID == 0) failure = LEAF;
    sync_local();
    FOR_SHARE(j, 0, n) {
        roots[j] = sqrt(triangle[packed(j, j)]);
        if (!(roots[j] > 0 && isfinite(roots[j]))) atomic_min(&failure, (int)j);
    }
    sync_local();
    for (int e = LOCAL_ID; e < n * LEAF; e += GROUP) {
        int i = e % LEAF, j = e / LEAF;
        if (j <= i && i < n) AT(a, i, j) = i == j ? roots[j] : triangle[packed(i, j)] / roots[j];
    }
    if (LOCAL_ID == 0 && (first == 0 || VALUE(info) == 0)) VALUE(info) = failure < LEAF ? first + failure + 1 : 0;
}
