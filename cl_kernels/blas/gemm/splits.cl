// Finishes a product that was split along its terms: `partials` holds the splits' sums side by side.
#include "blas/gemm/product.h"

/// The elements of C that a group takes, unless its work-items share out their splits.
#define ADDED_ELEMENTS 256

// On a GPU, `sharers` work-items take each element.
KERNEL void add_splits(int sharers, Part part, real alpha, real beta, MATRIX(const real, partials), MATRIX(real, c)) {
    __local real sums[GROUP];
    int splits = COLS(partials) / COLS(c), each = ADDED_ELEMENTS / sharers, sharer = LOCAL_ID / each;
    for (int turn = 0; turn < ADDED_ELEMENTS / GROUP; turn++) {
        long e = GROUP_ID * each + turn + LOCAL_ID % each, j = e / ROWS(c), i = e - j * ROWS(c);
        bool is_wanted = j < COLS(c) && (part == PART_ALL || (part == PART_LOWER ? i >= j : i <= j));
        real sum = 0;
        #pragma unroll 16
        for (int split = sharer; split < (is_wanted ? splits : 0); split += sharers)
            sum += AT(partials, i, split * COLS(c) + j);
        sums[LOCAL_ID] = sum;
        if (GROUP > 1) sync_local();
        if (!is_wanted || sharer > 0) continue;
        for (int other = 1; other < sharers; other++) sum += sums[LOCAL_ID + other * each];
        AT(c, i, j) = beta == 0 ? alpha * sum : fma(alpha, sum, beta * AT(c, i, j));
    }
}
