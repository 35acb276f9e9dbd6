// A small product of long, contiguous lines on a CPU. Its sums are vectors along the terms, so nothing is packed.
#include "blas/gemm/product.h"
#include "include/cpu.h"

// The block of C in registers. AVX2 has half as many.
#define DOT_ROWS 4
#define DOT_COLS (VECTOR * REAL_BITS == 512 ? 4 : 3)
// The terms that are summed at a time. Those of DOT_ROWS lines stay in the nearest cache.
#define DOT_TERMS (64 * VECTOR)

INLINE void multiply_lines(Operand a, Operand b, int depth, real alpha, real beta, Output c) {
    const __global real *left[DOT_ROWS], *right[DOT_COLS];
    #pragma unroll
    for (int i = 0; i < DOT_ROWS; i++) left[i] = a.start + min(i, c.rows - 1) * a.next_line;
    #pragma unroll
    for (int j = 0; j < DOT_COLS; j++) right[j] = b.start + min(j, c.cols - 1) * b.next_line;
    realv sums[DOT_ROWS * DOT_COLS] = {0};
    int whole = depth / VECTOR * VECTOR;
    for (int k = 0; k < whole; k += VECTOR)
        #pragma unroll
        for (int e = 0; e < DOT_ROWS * DOT_COLS; e++)
            sums[e] = fma(load_vector(left[e / DOT_COLS] + k), load_vector(right[e % DOT_COLS] + k), sums[e]);
    real totals[DOT_ROWS * DOT_COLS];
    #pragma unroll
    for (int e = 0; e < DOT_ROWS * DOT_COLS; e++) totals[e] = sum_lanes(sums[e]);
    for (int i = 0; i < min(DOT_ROWS, c.rows); i++)
        for (int j = 0; j < min(DOT_COLS, c.cols); j++) {
            real total = totals[i * DOT_COLS + j];
            for (int k = whole; k < depth; k++) total = fma(left[i][k], right[j][k], total);
            store_at(c, result_at(c, alpha, total, beta, i, j), i, j);
        }
}

INLINE void multiply_by_dots(Task task, real alpha, real beta) {
    for (int step = 0; step < task.steps; step += DOT_TERMS)
        for (int i = 0; i < task.c.rows; i += DOT_ROWS)
            for (int j = 0; j < task.c.cols; j += DOT_COLS)
                if (any_wanted(output_from(task.c, i, j), DOT_ROWS, DOT_COLS))
                    multiply_lines(operand_from(task.a, i, step), operand_from(task.b, j, step),
                                   min(DOT_TERMS, task.steps - step), alpha, step == 0 ? beta : 1,
                                   output_from(task.c, i, j));
}
