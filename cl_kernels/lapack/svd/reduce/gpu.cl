// One step of the reduction to bidiagonal form on a GPU. Needs ROW_READS: the elements that a work-item reads at once
// in an odd step.
#define SUMS (PASS_COLUMNS + 1)
/// The columns that a GPU's group takes in an even step.
#define PASS_COLUMNS 8
#include "include/sums.h"
#include "lapack/svd/reduce/step.h"

// Row i of the group's columns, and then of column j.
INLINE void read_row(real elements[SUMS], long j, MATRIX(real, work), long i, long col) {
    const __global real *row = &AT(work, 0, 0) + i;
    bool is_live = j <= i && i < ROWS(work);
    #pragma unroll
    for (int c = 0; c < PASS_COLUMNS; c++)
        elements[c] = is_live && col + c < ROWS(work) ? row[(col + c) * COL_STRIDE(work)] : 0;
    elements[PASS_COLUMNS] = is_live ? row[j * COL_STRIDE(work)] : 0;
}

// A group owns PASS_COLUMNS columns, and its work-items share out the rows.
INLINE void pass_down_columns(BIDIAGONALISATION, __local SumsScratch *scratch, __local real *firsts) {
    long j = step / 2, n = ROWS(work), col = j + 1 + GROUP_ID * PASS_COLUMNS, top = j & -32;
    const __global real *u = OWED_U(j), *v = OWED_V(j);
    // A small step is all waiting, so its first reads overlap the others.
    real elements[SUMS], sums[SUMS] = {0};
    read_row(elements, j, PASS(work), top + LOCAL_ID, col);
    real2 at_cols[SUMS];
    #pragma unroll
    for (int c = 0; c < SUMS; c++) {
        long at = c < PASS_COLUMNS && col + c < n ? col + c : j;
        at_cols[c] = (real2)(Y[at], v[at]);
    }
    long own = min(col + LOCAL_ID % PASS_COLUMNS, n - 1);
    real own_x = paid(AT(work, own, j), (real2)(u[own], Z[own]), at_cols[PASS_COLUMNS]);
    FOR_SHARE(i, top, n) {
        if (i >= top + GROUP) read_row(elements, j, PASS(work), i, col);
        if (i < j) continue;
        real2 at_row = (real2)(u[i], Z[i]);
        real x = paid(elements[PASS_COLUMNS], at_row, at_cols[PASS_COLUMNS]);
        #pragma unroll
        for (int c = 0; c < SUMS; c++) {
            real element = paid(elements[c], at_row, at_cols[c]);
            if (i == j) firsts[c] = element;
            else sums[c] = fma(element, x, sums[c]);
            if (c < PASS_COLUMNS && col + c < n) (&AT(work, 0, col + c))[i] = element;
        }
    }
    sync_global();
    sum_each(sums, scratch);
    Reflection r = reflection_of(firsts[PASS_COLUMNS], sums[PASS_COLUMNS]);
    if (LOCAL_ID < min((long)PASS_COLUMNS, n - col))
        finish_column(PASS_BIDIAGONALISATION, r, firsts[PASS_COLUMNS], own, own_x, firsts[LOCAL_ID],
                      scratch->totals[LOCAL_ID]);
    finish_left(PASS_BIDIAGONALISATION, r, firsts[PASS_COLUMNS]);
}

// A group owns the fewest rows, a power of two from 8 to GROUP, with which the groups cover those from a multiple of
// 32 on. Its work-items share out the columns too, from the last, which the cache still has.
INLINE void pass_along_rows(BIDIAGONALISATION, __local SumsScratch *scratch, __local real *parts) {
    int j = step / 2, n = ROWS(work), top = (j + 1) & -32;
    int height = max(8, 1 << (32 - clz((n - top - 1) / (int)GROUP_COUNT))), lanes = GROUP / height;
    int i = top + GROUP_ID * height + LOCAL_ID % height;
    const __global real *row = &AT(work, 0, 0) + clamp(i, j + 1, n - 1);
    // The squares of ROW's tail, and its product with y, through which the left reflector changes each row's sum.
    real shared[SUMS] = {0}, sum = 0;
    #pragma unroll 4
    FOR_SHARE(c, j + 2, n) shared[0] = fma(ROW[c], ROW[c], shared[0]), shared[1] = fma(ROW[c], Y[c], shared[1]);
    for (int last = n - 1 - LOCAL_ID / height; last > j + 1; last -= ROW_READS * lanes) {
        real elements[ROW_READS], weights[ROW_READS];
        #pragma unroll
        for (int e = 0; e < ROW_READS; e++) {
            int c = max(last - e * lanes, j + 1);
            elements[e] = row[c * COL_STRIDE(work)], weights[e] = ROW[c];
        }
        #pragma unroll
        for (int e = 0; e < ROW_READS; e++) sum = last - e * lanes > j + 1 ? fma(elements[e], weights[e], sum) : sum;
    }
    parts[LOCAL_ID] = sum;
    sum_each(shared, scratch);
    if (LOCAL_ID < height && j < i && i < n) {
        for (int lane = 1; lane < lanes; lane++) sum += parts[lane * height + LOCAL_ID];
        Reflection r = reflection_of(ROW[j + 1], shared[0]);
        finish_row(PASS_BIDIAGONALISATION, r, i, fma(-AT(left, i, j), shared[1], sum));
    }
}

KERNEL void bidiagonalise(BIDIAGONALISATION) {
    __local SumsScratch scratch;
    __local real parts[GROUP];
    if (step % 2 == 0) pass_down_columns(PASS_BIDIAGONALISATION, &scratch, parts);
    else pass_along_rows(PASS_BIDIAGONALISATION, &scratch, parts);
}
