// The reduction on a CPU. Blocks of columns are dealt out by their place in the matrix, so that each stays with one
// group from step to step.
#include "include/cpu.h"
#include "lapack/eigen/reduce/step.h"

#define OWN_COLS 4
#define DEALT_COLS 32

// Pays what `count` columns from `col` on owe below row j, and gives their products with x.
INLINE void update_columns(REDUCTION, Owed owed, const __global real *w, const __global real *x, long col,
                           const int count, real *totals) {
    long n = ROWS(work), i = j + 1;
    realv sums[OWN_COLS] = {0};
    real2 at_cols[OWN_COLS];
    #pragma unroll
    for (int c = 0; c < count; c++) at_cols[c] = owed_at(owed, col + c), totals[c] = 0;
    // The odd rows come first, so that every step cuts the rest into the same vectors.
    for (; (n - i) % VECTOR; i++)
        #pragma unroll
        for (int c = 0; c < count; c++) {
            COLUMN(col + c)[i] = paid(COLUMN(col + c)[i], (real2)(owed.v[i], w[i]), at_cols[c]);
            totals[c] = fma(COLUMN(col + c)[i], x[i], totals[c]);
        }
    __global real *first = COLUMN(col);
    for (; i < n; i += VECTOR) {
        realv v_i = load_vector(owed.v + i), w_i = load_vector(w + i), x_i = load_vector(x + i);
        #pragma unroll
        for (int c = 0; c < count; c++) {
            __global real *at = first + c * COL_STRIDE(work) + i;
            realv element = fma(-v_i, (realv)at_cols[c].y, fma(-w_i, (realv)at_cols[c].x, load_vector(at)));
            store_vector(element, at);
            sums[c] = fma(element, x_i, sums[c]);
        }
    }
    #pragma unroll
    for (int c = 0; c < count; c++) totals[c] += sum_lanes(sums[c]);
}

// Each group keeps w and x in two more columns of `products`.
INLINE void reduce_step(REDUCTION, __local real *scratch) {
    Owed owed = owed_to(j, PASS(work), PASS(products), scratch);
    long n = ROWS(work);
    __global real *w = &AT(products, 0, 2 + 2 * GROUP_ID), *x = &AT(products, 0, 3 + 2 * GROUP_ID);
    for (long i = j + 1; i < n; i++) {
        real2 at_row = owed_at(owed, i);
        w[i] = at_row.y;
        x[i] = paid(COLUMN(j)[i], at_row, owed.at_j);
    }
    Reflection r = reflection_of(j + 1 < n ? x[j + 1] : 0, group_dot(x + j + 2, x + j + 2, n - j - 2, scratch));
    for (long block = GROUP_ID * DEALT_COLS; block < n; block += GROUP_COUNT * DEALT_COLS)
        for (long col = max(block, j + 1), end = min(block + DEALT_COLS, n); col < end;) {
            real totals[OWN_COLS];
            int count = col + OWN_COLS <= end ? OWN_COLS : 1;
            if (count == OWN_COLS) update_columns(j, PASS_REDUCTION, owed, w, x, col, OWN_COLS, totals);
            else update_columns(j, PASS_REDUCTION, owed, w, x, col, 1, totals);
            for (int c = 0; c < count; c++, col++)
                finish_row(j, PASS_REDUCTION, r, col, x[col], COLUMN(col)[j + 1], totals[c]);
        }
    finish_step(j, PASS_REDUCTION, owed, r);
}

CPU_KERNEL void reduce_column(REDUCTION) {
    __local real scratch[1];
    reduce_step(j, PASS_REDUCTION, scratch);
}

// The remaining steps, in one group.
CPU_KERNEL void reduce_rest(REDUCTION) {
    __local real scratch[1];
    for (; j < ROWS(work); j++) reduce_step(j, PASS_REDUCTION, scratch);
}
