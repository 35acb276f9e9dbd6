// Finishes a product that was split along its terms: `partials` holds the splits' sums side by side.
#include "blas/gemm/product.h"
#include "include/tiles.h"

KERNEL void add_splits(Tiles tiles, Part part, real alpha, real beta, MATRIX(const real, partials), MATRIX(real, c)) {
    int splits = COLS(partials) / COLS(c);
    FOR_EACH(i, j, c, tiles) {
        if (part != PART_ALL && (part == PART_LOWER ? i < j : i > j)) continue;
        real sum = 0;
        #pragma unroll 16
        for (int split = 0; split < splits; split++) sum += AT(partials, i, split * COLS(c) + j);
        AT(c, i, j) = beta == 0 ? alpha * sum : fma(alpha, sum, beta * AT(c, i, j));
    }
}
