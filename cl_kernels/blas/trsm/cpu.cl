// Solves A·X = alpha·B in place for a triangular A of at most LEAF rows. The groups share out the columns of B. An
// upper triangle is a lower one read backwards.
#include "blas/trsm/strips.h"

CPU_KERNEL void trsm_leaf(flag upper, flag unit, real alpha, MATRIX(const real, a), MATRIX(real, b)) {
    __local real triangle[PACKED_SIZE], strip[LEAF * STRIP];
    int n = ROWS(a), first = upper ? n - 1 : 0, direction = upper ? -1 : 1;
    for (int j = 0; j < n; j++)
        for (int i = j; i < n; i++)
            triangle[packed(i, j)] = i == j && unit ? 1 : AT(a, first + direction * i, first + direction * j);
    Sides sides = {&AT(b, first, 0), direction * ROW_STRIDE(b), COL_STRIDE(b)};
    substitute(triangle, n, alpha, sides, COLS(b), strip);
}
