// One step of the reduction to bidiagonal form on a GPU.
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
INLINE void pass_along_rows(BIDIAGONALISATION, __local real *parts) {
    long j = step / 2, n = ROWS(work), top = (j + 1) & -32;
    int height = max(8, 1 << (32 - clz((int)((n - top - 1) / GROUP_COUNT)))), lanes = GROUP / height;
    long i = top + GROUP_ID * height + LOCAL_ID % height;
    bool is_live = j < i && i < n;
    const __global real *row = &AT(work, 0, 0) + (is_live ? i : j + 1);
    real u = is_live ? AT(left, i, j) : 0, sum = 0, squares = 0;
    #pragma unroll 8
    for (int c = n - 1 - LOCAL_ID / height; c > j + 1; c -= lanes) {
        sum = fma(fma(-u, Y[c], row[c * COL_STRIDE(work)]), ROW[c], sum);
        squares = fma(ROW[c], ROW[c], squares);
    }
    parts[LOCAL_ID] = sum, parts[GROUP + LOCAL_ID] = squares;
    sync_local();
    if (LOCAL_ID < height && is_live) {
        for (int lane = 1; lane < lanes; lane++)
            sum += parts[lane * height + LOCAL_ID], squares += parts[GROUP + lane * height + LOCAL_ID];
        finish_row(PASS_BIDIAGONALISATION, reflection_of(ROW[j + 1], squares), i, sum);
    }
}

KERNEL void bidiagonalise(BIDIAGONALISATION) {
    __local SumsScratch scratch;
    __local real firsts[SUMS];
    if (step % 2 == 0) pass_down_columns(PASS_BIDIAGONALISATION, &scratch, firsts);
    else pass_along_rows(PASS_BIDIAGONALISATION, (__local real *)&scratch);
}
