// One step of an LU panel on a GPU, with partial pivoting. Needs OWN_ROWS and OWN_COLS.
//
// A group holds a strip of OWN_COLS whole columns in registers, OWN_ROWS rows to a work-item. In step s, every group
// makes the interchanges of strip s - 1, those to its right take its update, and group s then factors its own. So a
// strip costs one launch. The panel's columns are contiguous, and it starts at row `first` of the whole matrix.
#include "lapack/lu/pivot.h"

// Rows stay with their work-items while a strip is factored. `rows` says where each now belongs.
typedef struct { real at[OWN_COLS][OWN_ROWS]; int rows[OWN_ROWS]; } Strip;

// Where row i was before row `top + k` changed places with `partners[k]`, for each k in turn.
INLINE int row_before(int i, int top, const int partners[OWN_COLS]) {
    #pragma unroll
    for (int k = OWN_COLS - 1; k >= 0; k--) i = i == partners[k] ? top + k : i == top + k ? partners[k] : i;
    return i;
}

// Finishes one column of U from the unit triangle `lower`, which is stored by columns.
INLINE void substitute_column(const __local real (*lower)[OWN_COLS], __local real *column) {
    real x[OWN_COLS];
    #pragma unroll
    for (int i = 0; i < OWN_COLS; i++) {
        x[i] = column[i];
        #pragma unroll
        for (int k = 0; k < i; k++) x[i] = fma(-lower[k][i], x[k], x[i]);
        column[i] = x[i];
    }
}

INLINE Candidate best_held(const Strip *strip, int diagonal, int rows) {
    Candidate best = no_candidate();
    #pragma unroll
    for (int r = 0; r < OWN_ROWS; r++) {
        int row = strip->rows[r];
        best = better(best, (Candidate){diagonal <= row && row < rows ? size_of(strip->at[0][r]) : -1, row});
    }
    return best;
}

INLINE void show_row(const Strip *strip, int row, __local real *shown) {
    #pragma unroll
    for (int r = 0; r < OWN_ROWS; r++)
        #pragma unroll
        for (int c = 0; c < OWN_COLS; c++)
            if (strip->rows[r] == row) shown[c] = strip->at[c][r];
}

// Eliminates with the first held column, which then becomes the last, so that every step has the same code. `live`
// columns are unfinished.
INLINE void eliminate(Strip *strip, int diagonal, int chosen, const __local real *shown, int live) {
    Divisor pivot = pivot_divisor(shown[0]);
    real upper[OWN_COLS];
    #pragma unroll
    for (int c = 1; c < OWN_COLS; c++) upper[c] = c < live ? shown[c] : 0;
    #pragma unroll
    for (int r = 0; r < OWN_ROWS; r++) {
        int row = strip->rows[r];
        strip->rows[r] = row = row == chosen ? diagonal : row == diagonal ? chosen : row;
        real finished = row > diagonal ? divided(strip->at[0][r], pivot) : strip->at[0][r];
        real multiplier = row > diagonal ? finished : 0;
        #pragma unroll
        for (int c = 1; c < OWN_COLS; c++) strip->at[c - 1][r] = fma(-multiplier, upper[c], strip->at[c][r]);
        strip->at[OWN_COLS - 1][r] = finished;
    }
}

KERNEL void getrf_strip(long step, int first, MATRIX(real, a), MATRIX(int, pivots)) {
    __local real lower[OWN_COLS][OWN_COLS], upper[OWN_COLS][OWN_COLS], shown[OWN_COLS];
    __local Candidate candidates[GROUP], finalists[16];
    long pitch = COL_STRIDE(a), own_strip = GROUP_ID + (step > 0 && GROUP_ID >= step - 1);
    int rows = ROWS(a), cols = min((long)OWN_COLS, COLS(a) - own_strip * OWN_COLS);
    // The last strip has these rows of U, and the rest are held.
    int top = max(step - 1, 0L) * OWN_COLS, below = min(step * OWN_COLS, COLS(a));
    int owed = own_strip >= step ? below - top : 0, factored = own_strip == step ? cols : 0;
    const __global real *last = &AT(a, 0, top);
    __global real *own = &AT(a, 0, own_strip * OWN_COLS);

    int partners[OWN_COLS], i = LOCAL_ID % OWN_COLS, j = LOCAL_ID / OWN_COLS;
    #pragma unroll
    for (int k = 0; k < OWN_COLS; k++) partners[k] = top + k < below ? ITEM(pivots, top + k) - first : top + k;
    bool has_upper = j < cols && top + i < below;
    if (j < OWN_COLS) {
        lower[j][i] = j < i && i < owed ? last[j * pitch + top + i] : 0;
        upper[j][i] = has_upper ? own[j * pitch + row_before(top + i, top, partners)] : 0;
    }
    Strip strip;
    #pragma unroll
    for (int r = 0; r < OWN_ROWS; r++) {
        strip.rows[r] = below + r * GROUP + LOCAL_ID;
        int source = row_before(strip.rows[r], top, partners);
        #pragma unroll
        for (int c = 0; c < OWN_COLS; c++) strip.at[c][r] = source < rows && c < cols ? own[c * pitch + source] : 0;
    }
    sync_global();
    if (LOCAL_ID < OWN_COLS) substitute_column(lower, upper[LOCAL_ID]);
    sync_local();
    if (has_upper) own[j * pitch + top + i] = upper[j][i];
    #pragma unroll
    for (int k = 0; k < OWN_COLS; k++)
        #pragma unroll
        for (int r = 0; r < OWN_ROWS; r++) {
            real multiplier = k < owed && strip.rows[r] < rows ? last[k * pitch + strip.rows[r]] : 0;
            #pragma unroll
            for (int c = 0; c < OWN_COLS; c++) strip.at[c][r] = fma(-multiplier, upper[c][k], strip.at[c][r]);
        }

    for (int k = 0; k < factored; k++) {
        candidates[LOCAL_ID] = best_held(&strip, below + k, rows);
        sync_local();
        if (LOCAL_ID < 16) finalists[LOCAL_ID] = group_best_of_16(candidates + LOCAL_ID, 16);
        sync_local();
        int chosen = group_best_of_16(finalists, 1).row;
        if (candidates[LOCAL_ID].row == chosen) {
            show_row(&strip, chosen, shown);
            ITEM(pivots, below + k) = first + chosen;
        }
        sync_local();
        eliminate(&strip, below + k, chosen, shown, OWN_COLS - k);
    }
    #pragma unroll
    for (int c = 0; c < OWN_COLS; c++) {
        int col = (c + factored) % OWN_COLS;
        #pragma unroll
        for (int r = 0; r < OWN_ROWS; r++)
            if (col < cols && strip.rows[r] < rows) own[col * pitch + strip.rows[r]] = strip.at[c][r];
    }
}
