// A Cholesky panel on a GPU. A group takes the top and LEAF of the rows below it.
//
// The work-items form a square, and each holds the elements that lie a multiple of its side from its own place. A step
// finishes STRIDE columns, with a work-item for each row, and then takes them out of the later ones. The steps compute
// L·D, where A = L·D·Lᵀ; square roots wait until the end.
#include "include/square.h"
#include "lapack/potrf/panel.h"

#define HELD (LEAF / SQUARE)
#define STRIDE 4

// The top's rows come first, and then those below it.
typedef struct { real at[HELD][2 * HELD]; } Held;

// A step's columns as they come, and finished; the top's multipliers, which are those over the pivots; and all pivots.
typedef struct { real raw[STRIDE][2 * LEAF], done[STRIDE][2 * LEAF], multipliers[STRIDE][LEAF], pivots[LEAF]; } Shown;

// Finishes the work-item's row of the columns from k on. It factors their own rows for itself.
INLINE void finish_row(__local Shown *shown, int k) {
    real block[STRIDE][STRIDE], row[STRIDE];
    #pragma unroll
    for (int c = 0; c < STRIDE; c++) {
        row[c] = shown->raw[c][LOCAL_ID];
        #pragma unroll
        for (int i = c; i < STRIDE; i++) block[c][i] = shown->raw[c][k + i];
    }
    #pragma unroll
    for (int c = 0; c < STRIDE; c++) {
        real pivot = block[c][c], inverse = 1 / pivot;
        shown->done[c][LOCAL_ID] = row[c];
        if (LOCAL_ID < LEAF) shown->multipliers[c][LOCAL_ID] = QUOTIENT(row[c], pivot, inverse);
        if (LOCAL_ID == 0) shown->pivots[k + c] = pivot;
        #pragma unroll
        for (int j = c + 1; j < STRIDE; j++) {
            real multiplier = QUOTIENT(block[c][j], pivot, inverse);
            row[j] = fma(-multiplier, row[c], row[j]);
            #pragma unroll
            for (int i = j; i < STRIDE; i++) block[j][i] = fma(-multiplier, block[c][i], block[j][i]);
        }
    }
}

// Takes the finished columns from k on out of each later one. They are among the held columns `band`.
INLINE void eliminate(Held *held, const __local Shown *shown, int k, const int band) {
    #pragma unroll
    for (int c = 0; c < STRIDE; c++) {
        real column[2 * HELD];
        #pragma unroll
        for (int i = band; i < 2 * HELD; i++) column[i] = shown->done[c][HELD_ROW(i)];
        #pragma unroll
        for (int j = band; j < HELD; j++) {
            real multiplier = shown->multipliers[c][HELD_COL(j)];
            #pragma unroll
            for (int i = j; i < 2 * HELD; i++)
                if (j > band || HELD_COL(j) > k + c) held->at[j][i] = fma(-multiplier, column[i], held->at[j][i]);
        }
    }
}

// The steps of one band of held columns. There is always one, since PoCL is slow to compile a barrier that may be
// skipped.
INLINE void factor_band(Held *held, __local Shown *shown, int n, const int band) {
    int k = band * SQUARE;
    do {
        int own = HELD_COL(band) - k;
        #pragma unroll
        for (int i = 0; i < 2 * HELD; i++)
            if (0 <= own && own < STRIDE) shown->raw[own][HELD_ROW(i)] = held->at[band][i];
        sync_local();
        if (LOCAL_ID < 2 * LEAF && k < n) finish_row(shown, k);
        sync_local();
        if (k < n) eliminate(held, shown, k, band);
        k += STRIDE;
    } while (k < min(n, (band + 1) * SQUARE));
}

KERNEL void potrf_panel(TRAPEZOID) {
    __local Shown shown;
    __local int failure;
    int n = COLS(a);
    long below = n + (GROUP_ID - 1) * LEAF;
    Held held;
    #pragma unroll
    for (int j = 0; j < HELD; j++)
        #pragma unroll
        for (int i = 0; i < 2 * HELD; i++) {
            long row = i < HELD ? HELD_ROW(i) : below + HELD_ROW(i);
            bool is_stored = i >= j && HELD_COL(j) < n && HELD_COL(j) <= row && row < (i < HELD ? n : ROWS(a));
            held.at[j][i] = is_stored ? AT(a, row, HELD_COL(j)) : HELD_ROW(i) == HELD_COL(j);
        }
    if (LOCAL_ID == 0) failure = LEAF;
    factor_band(&held, &shown, n, 0), factor_band(&held, &shown, n, 1);
    factor_band(&held, &shown, n, 2), factor_band(&held, &shown, n, 3);

    FOR_SHARE(j, 0, n) {
        shown.pivots[j] = sqrt(shown.pivots[j]);
        if (!is_good_root(shown.pivots[j])) atomic_min(&failure, (int)j);
    }
    sync_global();
    #pragma unroll
    for (int j = 0; j < HELD; j++) {
        int col = HELD_COL(j);
        real root = col < n ? shown.pivots[col] : 1, inverse = 1 / root;
        #pragma unroll
        for (int i = j; i < 2 * HELD; i++) {
            int row = HELD_ROW(i);
            real entry = row == col ? root : QUOTIENT(held.at[j][i], root, inverse);
            if (i >= HELD && col < n && below + row < ROWS(a)) AT(a, below + row, col) = entry;
            if (i < HELD && GROUP_ID == 0 && col <= row && row < n) AT(corner, row, col) = entry;
        }
    }
    note_failure(first, failure, PASS(info));
}
