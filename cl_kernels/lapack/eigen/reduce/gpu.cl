// One step of the reduction on a GPU. A group owns STEP_COLUMNS columns, and its work-items share out the rows. Odd
// steps go backwards, so that each step starts with what the last one left in the cache.
#include "lapack/eigen/reduce/step.h"

/// The columns that a GPU's group updates in a step of the reduction.
#define STEP_COLUMNS 8

// Row i of the group's columns, and then of column j.
INLINE void read_row(real elements[STEP_COLUMNS + 1], long j, MATRIX(real, work), int i, long col) {
    bool is_live = j < i && i < ROWS(work);
    #pragma unroll
    for (int c = 0; c < STEP_COLUMNS; c++) elements[c] = is_live && col + c < ROWS(work) ? COLUMN(col + c)[i] : 0;
    elements[STEP_COLUMNS] = is_live ? COLUMN(j)[i] : 0;
}

KERNEL void reduce_column(REDUCTION) {
    // The sums of each column, and then those of the tail's squares.
    __local real sums[STEP_COLUMNS + 1][GROUP], firsts[STEP_COLUMNS + 1];
    long n = ROWS(work), col = j + 1 + (j % 2 ? GROUP_COUNT - 1 - GROUP_ID : GROUP_ID) * STEP_COLUMNS;
    int cols = min((long)STEP_COLUMNS, n - col);
    // Rounds start at whole cache lines.
    int top = (j + 1) & -32, rounds = (n - top + GROUP - 1) / GROUP, turn = j % 2 ? -GROUP : GROUP;
    int i = top + (j % 2 ? rounds - 1 : 0) * GROUP + LOCAL_ID;
    // A small step is all waiting, so its first reads overlap those of the owed change.
    real elements[STEP_COLUMNS + 1];
    read_row(elements, j, PASS(work), i, col);
    Owed owed = owed_to(j, PASS(work), PASS(products), sums[0]);
    real2 at_cols[STEP_COLUMNS];
    #pragma unroll
    for (int c = 0; c < STEP_COLUMNS; c++) at_cols[c] = owed_at(owed, min(col + c, n - 1));
    long own = min(col + LOCAL_ID % STEP_COLUMNS, n - 1);
    real own_x = paid(COLUMN(j)[own], owed_at(owed, own), owed.at_j);

    real own_sums[STEP_COLUMNS + 1] = {0};
    for (int round = 0; round < rounds; round++, i += turn) {
        if (round > 0) read_row(elements, j, PASS(work), i, col);
        if (i <= j || i >= n) continue;
        real2 at_row = owed_at(owed, i);
        real x = paid(elements[STEP_COLUMNS], at_row, owed.at_j);
        #pragma unroll
        for (int c = 0; c < STEP_COLUMNS; c++) {
            real element = paid(elements[c], at_row, at_cols[c]);
            own_sums[c] = fma(element, x, own_sums[c]);
            if (c < cols) COLUMN(col + c)[i] = element;
            if (i == j + 1) firsts[c] = element;
        }
        if (i == j + 1) firsts[STEP_COLUMNS] = x;
        else own_sums[STEP_COLUMNS] = fma(x, x, own_sums[STEP_COLUMNS]);
    }

    #pragma unroll
    for (int c = 0; c <= STEP_COLUMNS; c++) sums[c][LOCAL_ID] = own_sums[c];
    sync_local();
    if (LOCAL_ID / 16 <= STEP_COLUMNS) {
        __local real *sum = &sums[LOCAL_ID / 16][LOCAL_ID % 16];
        *sum = group_sum_of_16(sum, 16);
    }
    sync_local();
    Reflection r = reflection_of(firsts[STEP_COLUMNS], group_sum_of_16(sums[STEP_COLUMNS], 1));
    if (LOCAL_ID < cols)
        finish_row(j, PASS_REDUCTION, r, own, own_x, firsts[LOCAL_ID], group_sum_of_16(sums[LOCAL_ID], 1));
    finish_step(j, PASS_REDUCTION, owed, r);
}
