// One step of the reduction on a GPU. A group owns OWN_COLS columns, and its work-items share out the rows. Odd steps
// go backwards, so that each step starts with what the last one left in the cache.
#include "lapack/eigen/reduce/step.h"

// Mirrors `GPU_COLUMNS` in src/lapack/eigen/tridiagonal.rs.
#define OWN_COLS 8

// Row i of the group's columns, and then of column j.
INLINE void read_row(real elements[OWN_COLS + 1], long j, MATRIX(real, work), int i, long col) {
    bool is_live = j < i && i < ROWS(work);
    #pragma unroll
    for (int c = 0; c < OWN_COLS; c++) elements[c] = is_live && col + c < ROWS(work) ? COLUMN(col + c)[i] : 0;
    elements[OWN_COLS] = is_live ? COLUMN(j)[i] : 0;
}

KERNEL void reduce_column(REDUCTION) {
    // The sums of each column, and then those of the tail's squares.
    __local real sums[OWN_COLS + 1][GROUP], firsts[OWN_COLS + 1];
    long n = ROWS(work), col = j + 1 + (j % 2 ? GROUP_COUNT - 1 - GROUP_ID : GROUP_ID) * OWN_COLS;
    int cols = min((long)OWN_COLS, n - col);
    // Rounds start at whole cache lines.
    int top = (j + 1) & -32, rounds = (n - top + GROUP - 1) / GROUP, turn = j % 2 ? -GROUP : GROUP;
    int i = top + (j % 2 ? rounds - 1 : 0) * GROUP + LOCAL_ID;
    // A small step is all waiting, so its first reads overlap those of the owed change.
    real elements[OWN_COLS + 1];
    read_row(elements, j, PASS(work), i, col);
    Owed owed = owed_to(j, PASS(work), PASS(products), sums[0]);
    real2 at_cols[OWN_COLS];
    #pragma unroll
    for (int c = 0; c < OWN_COLS; c++) at_cols[c] = owed_at(owed, min(col + c, n - 1));
    long own = min(col + LOCAL_ID % OWN_COLS, n - 1);
    real own_x = paid(COLUMN(j)[own], owed_at(owed, own), owed.at_j);

    real own_sums[OWN_COLS + 1] = {0};
    for (int round = 0; round < rounds; round++, i += turn) {
        if (round > 0) read_row(elements, j, PASS(work), i, col);
        if (i <= j || i >= n) continue;
        real2 at_row = owed_at(owed, i);
        real x = paid(elements[OWN_COLS], at_row, owed.at_j);
        #pragma unroll
        for (int c = 0; c < OWN_COLS; c++) {
            real element = paid(elements[c], at_row, at_cols[c]);
            own_sums[c] = fma(element, x, own_sums[c]);
            if (c < cols) COLUMN(col + c)[i] = element;
            if (i == j + 1) firsts[c] = element;
        }
        if (i == j + 1) firsts[OWN_COLS] = x;
        else own_sums[OWN_COLS] = fma(x, x, own_sums[OWN_COLS]);
    }

    #pragma unroll
    for (int c = 0; c <= OWN_COLS; c++) sums[c][LOCAL_ID] = own_sums[c];
    sync_local();
    if (LOCAL_ID / 16 <= OWN_COLS) {
        __local real *sum = &sums[LOCAL_ID / 16][LOCAL_ID % 16];
        *sum = group_sum_of_16(sum, 16);
    }
    sync_local();
    Reflection r = reflection_of(firsts[OWN_COLS], group_sum_of_16(sums[OWN_COLS], 1));
    if (LOCAL_ID < cols)
        finish_row(j, PASS_REDUCTION, r, own, own_x, firsts[LOCAL_ID], group_sum_of_16(sums[LOCAL_ID], 1));
    finish_step(j, PASS_REDUCTION, owed, r);
}
