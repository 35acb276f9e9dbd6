// Factors, inverts and solves a small system in the registers of one GPU group, since launches are what it would cost.
// Needs HELD: A has at most HELD·SQUARE rows, and [B | m] at most SQUARE columns.
//
// The loop eliminates as for A = L·D·Lᵀ, which leaves L⁻¹ times the sides. Each finished row r adds rᵀ·r / d to
// A⁻¹·sides. Square roots wait until the end, so that a step needs one barrier.
#include "include/square.h"
#include "models/regression/factor/system.h"

#define HELD_ROWS (HELD * SQUARE)

// The last column of `sides` and of `solved` is that of [B | m].
typedef struct { real a[HELD][HELD], sides[HELD][HELD + 1], solved[HELD][HELD + 1]; } System;
typedef struct { real a[HELD_ROWS], sides[HELD_ROWS + SQUARE]; } Row;

// The column of the sides that is the work-item's jth, or -1.
INLINE int side_at(int j, MATRIX(const real, scaled)) {
    int col = j < HELD ? HELD_COL(j) : ROWS(scaled) + HELD_COL(0);
    return col < (j < HELD ? ROWS(scaled) : COLS(scaled)) ? col : -1;
}

// Shows row k to the whole group. A's comes from its column, so that only its lower triangle need be kept.
INLINE void show_row(const System *held, int k, __local Row *row) {
    #pragma unroll
    for (int i = 0; i < HELD; i++) {
        #pragma unroll
        for (int j = 0; j <= HELD; j++) {
            if (j <= i && HELD_COL(j) == k) row->a[HELD_ROW(i)] = held->a[i][j];
            if (HELD_ROW(i) == k) row->sides[HELD_COL(j)] = held->sides[i][j];
        }
    }
}

INLINE void eliminate_row(System *held, int k, const __local Row *row) {
    real inverse = 1 / row->a[k];
    #pragma unroll
    for (int i = 0; i < HELD; i++) {
        real multiplier = HELD_ROW(i) > k ? row->a[HELD_ROW(i)] * inverse : 0;
        real share = row->sides[HELD_ROW(i)] * inverse;
        #pragma unroll
        for (int j = 0; j <= HELD; j++) {
            if (j <= i && HELD_COL(j) > k) held->a[i][j] = fma(-multiplier, row->a[HELD_COL(j)], held->a[i][j]);
            held->sides[i][j] = fma(-multiplier, row->sides[HELD_COL(j)], held->sides[i][j]);
            held->solved[i][j] = fma(share, row->sides[HELD_COL(j)], held->solved[i][j]);
        }
    }
}

// Writes `whitened` = R·[I | B | m] and `solved` = RᵀR·[I | B], where RᵀR = A⁻¹. `info` becomes 0 if A is positive
// definite.
KERNEL void factor_in_registers(MATRIX(const real, columns), MATRIX(const real, scaled), MATRIX(real, whitened),
                                MATRIX(real, solved), MATRIX(int, info)) {
    __local Row rows[2];
    __local real pivots[HELD_ROWS];
    int n = ROWS(scaled);
    System held;
    #pragma unroll
    for (int i = 0; i < HELD; i++)
        #pragma unroll
        for (int j = 0; j <= HELD; j++) {
            int row = HELD_ROW(i), col = side_at(j, PASS(scaled));
            bool exists = row < n && col >= 0;
            if (j <= i) held.a[i][j] = exists ? matrix_entry(PASS(columns), PASS(scaled), row, col) : 0;
            held.sides[i][j] = exists ? side_entry(PASS(columns), PASS(scaled), row, col) : 0;
            held.solved[i][j] = 0;
        }

    bool is_definite = true;
    for (int k = 0; k < n; k++) {
        show_row(&held, k, &rows[k % 2]);
        sync_local();
        real pivot = rows[k % 2].a[k];
        is_definite = is_definite && pivot > 0 && isfinite(pivot);
        if (LOCAL_ID == 0) pivots[k] = pivot;
        eliminate_row(&held, k, &rows[k % 2]);
    }
    sync_local();
    if (LOCAL_ID == 0) VALUE(info) = !is_definite;
    #pragma unroll
    for (int i = 0; i < HELD; i++) {
        real root = HELD_ROW(i) < n ? sqrt(pivots[HELD_ROW(i)]) : 1;
        #pragma unroll
        for (int j = 0; j <= HELD; j++) {
            int row = HELD_ROW(i), col = row < n ? side_at(j, PASS(scaled)) : -1;
            if (col >= 0) AT(whitened, row, col) = held.sides[i][j] / root;
            if (col >= 0 && col < COLS(solved)) AT(solved, row, col) = held.solved[i][j];
        }
    }
}
