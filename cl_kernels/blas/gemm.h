// What the gemm variants share. Each computes C = alpha·A·B + beta·C on one part of C.
#include "include/real.h"

// Mirrors `Part` in src/blas/gemm.rs.
enum { PART_ALL, PART_LOWER, PART_UPPER };

// Whether the block of `rows` × `cols` at (i, j) has an element in the part.
INLINE bool meets_part(int part, long i, long j, int rows, int cols) {
    return part == PART_ALL || (part == PART_LOWER ? i + rows > j : i < j + cols);
}

INLINE void store_product(int part, real alpha, real product, real beta, MATRIX(real, c), long i, long j) {
    if (i < ROWS(c) && j < COLS(c) && meets_part(part, i, j, 1, 1))
        AT(c, i, j) = beta == 0 ? alpha * product : fma(alpha, product, beta * AT(c, i, j));
}
