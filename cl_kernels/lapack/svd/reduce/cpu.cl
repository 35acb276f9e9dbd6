// The reduction to bidiagonal form on a CPU. Each group keeps x, or its rows' sums, in one more column of `products`.
#include "include/cpu.h"
#include "include/group.h"
#include "lapack/svd/reduce/step.h"

#define ABREAST 4

// Pays what `count` columns from `col` on owe below row j, and gives their products with x there.
INLINE void update_columns(BIDIAGONALISATION, const __global real *x, long col, const int count, real *tails) {
    long j = step / 2, n = ROWS(work), i = j + 1, pitch = COL_STRIDE(work);
    const __global real *u = OWED_U(j), *z = Z;
    __global real *first = &AT(work, 0, col);
    realv sums[ABREAST] = {0};
    real2 at_cols[ABREAST];
    #pragma unroll
    for (int c = 0; c < count; c++) at_cols[c] = (real2)(Y[col + c], OWED_V(j)[col + c]), tails[c] = 0;
    // The odd rows come first, so that every step cuts the rest into the same vectors.
    for (; (n - i) % VECTOR; i++)
        #pragma unroll
        for (int c = 0; c < count; c++) {
            first[c * pitch + i] = paid(first[c * pitch + i], (real2)(u[i], z[i]), at_cols[c]);
            tails[c] = fma(first[c * pitch + i], x[i], tails[c]);
        }
    for (; i < n; i += VECTOR) {
        realv u_i = load_vector(u + i), z_i = load_vector(z + i), x_i = load_vector(x + i);
        #pragma unroll
        for (int c = 0; c < count; c++) {
            __global real *at = first + c * pitch + i;
            realv element = fma(-z_i, (realv)at_cols[c].y, fma(-u_i, (realv)at_cols[c].x, load_vector(at)));
            store_vector(element, at);
            sums[c] = fma(element, x_i, sums[c]);
        }
    }
    #pragma unroll
    for (int c = 0; c < count; c++) tails[c] += sum_lanes(sums[c]);
}

// The start of a group's share of the indices past j.
INLINE long share_start(long j, long n, long group) { return j + 1 + (n - j - 1) * group / GROUP_COUNT; }

INLINE void pass_down_columns(BIDIAGONALISATION, __global real *x, __local real *scratch) {
    long j = step / 2, n = ROWS(work);
    const __global real *u = OWED_U(j), *v = OWED_V(j), *z = Z, *column = &AT(work, 0, j);
    real2 at_j = (real2)(Y[j], v[j]);
    for (long i = j; i < n; i++) x[i] = fma(-z[i], at_j.y, fma(-u[i], at_j.x, column[i]));
    Reflection r = reflection_of(x[j], group_dot(x + j + 1, x + j + 1, n - j - 1, scratch));
    for (long col = share_start(j, n, GROUP_ID), end = share_start(j, n, GROUP_ID + 1); col < end;) {
        real tails[ABREAST];
        int count = col + ABREAST <= end ? ABREAST : 1;
        if (count == ABREAST) update_columns(PASS_BIDIAGONALISATION, x, col, ABREAST, tails);
        else update_columns(PASS_BIDIAGONALISATION, x, col, 1, tails);
        for (int c = 0; c < count; c++, col++) {
            real first = paid(AT(work, j, col), (real2)(u[j], z[j]), (real2)(Y[col], v[col]));
            finish_column(PASS_BIDIAGONALISATION, r, x[j], col, x[col], first, tails[c]);
        }
    }
    finish_left(PASS_BIDIAGONALISATION, r, x[j]);
}

// Adds the terms of `count` columns from `col` on to the sums of the rows from..to.
INLINE void add_columns(BIDIAGONALISATION, __global real *sums, long from, long to, long col, const int count) {
    const __global real *first = &AT(work, 0, col), *u = &AT(left, 0, step / 2);
    long pitch = COL_STRIDE(work), i = from;
    real y[ABREAST], row[ABREAST];
    #pragma unroll
    for (int c = 0; c < count; c++) y[c] = Y[col + c], row[c] = ROW[col + c];
    for (; (to - i) % VECTOR; i++)
        #pragma unroll
        for (int c = 0; c < count; c++) sums[i] = fma(fma(-u[i], y[c], first[c * pitch + i]), row[c], sums[i]);
    for (; i < to; i += VECTOR) {
        realv u_i = load_vector(u + i), sum = 0;
        #pragma unroll
        for (int c = 0; c < count; c++)
            sum = fma(fma(-u_i, (realv)y[c], load_vector(first + c * pitch + i)), (realv)row[c], sum);
        store_vector(load_vector(sums + i) + sum, sums + i);
    }
}

INLINE void pass_along_rows(BIDIAGONALISATION, __global real *sums, __local real *scratch) {
    long j = step / 2, n = ROWS(work), from = share_start(j, n, GROUP_ID), to = share_start(j, n, GROUP_ID + 1);
    for (long i = from; i < to; i++) sums[i] = 0;
    long col = j + 2;
    for (; col + ABREAST <= n; col += ABREAST) add_columns(PASS_BIDIAGONALISATION, sums, from, to, col, ABREAST);
    for (; col < n; col++) add_columns(PASS_BIDIAGONALISATION, sums, from, to, col, 1);
    Reflection r = reflection_of(ROW[j + 1], group_dot(ROW + j + 2, ROW + j + 2, n - j - 2, scratch));
    for (long i = from; i < to; i++) finish_row(PASS_BIDIAGONALISATION, r, i, sums[i]);
}

// A launch of one group can make all the `steps`.
CPU_KERNEL void bidiagonalise(BIDIAGONALISATION, long steps) {
    __local real scratch[1];
    __global real *own = &AT(products, 0, BIDIAGONAL_PRODUCTS + GROUP_ID);
    for (long end = step + steps; step < end; step++) {
        if (step % 2 == 0) pass_down_columns(PASS_BIDIAGONALISATION, own, scratch);
        else pass_along_rows(PASS_BIDIAGONALISATION, own, scratch);
    }
}
