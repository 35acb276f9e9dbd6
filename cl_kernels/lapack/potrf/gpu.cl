// A Cholesky panel on a GPU. A group takes the top and LEAF of the rows below it.
//
// The work-items form a square, and each holds the elements that lie a multiple of its side from its own place. The
// loop computes L·D, where A = L·D·Lᵀ; square roots wait until the end, so that a step needs one barrier.
#include "include/square.h"
#include "lapack/potrf/panel.h"

#define HELD (LEAF / SQUARE)

typedef struct { real top[HELD][HELD], below[HELD][HELD]; } Held;

// Takes the finished column k, which is among held columns `from`, out of the later ones.
INLINE void eliminate(Held *held, const __local real *column, const __local real *column_below, int k, int from) {
    real pivot = column[k], inverse = 1 / pivot;
    #pragma unroll
    for (int j = from; j < HELD; j++) {
        real entry = column[max(HELD_COL(j), k)], multiplier = QUOTIENT(entry, pivot, inverse);
        #pragma unroll
        for (int i = j; i < HELD; i++) held->top[j][i] = fma(-multiplier, column[max(HELD_ROW(i), k)], held->top[j][i]);
        #pragma unroll
        for (int i = 0; i < HELD; i++) {
            real reduced = fma(-multiplier, column_below[HELD_ROW(i)], held->below[j][i]);
            held->below[j][i] = j > from || HELD_COL(j) > k ? reduced : held->below[j][i];
        }
    }
}

KERNEL void potrf_panel(PANEL_PARAMETERS) {
    __local real triangle[PACKED_SIZE], columns_below[2][LEAF], roots[LEAF];
    __local int failure;
    int n = COLS(a);
    long row = n + GROUP_ID * LEAF;
    Held held;
    #pragma unroll
    for (int j = 0; j < HELD; j++)
        #pragma unroll
        for (int i = 0; i < HELD; i++) {
            bool in_top = j <= i && HELD_COL(j) <= HELD_ROW(i) && HELD_ROW(i) < n;
            held.top[j][i] = in_top ? AT(a, HELD_ROW(i), HELD_COL(j)) : 0;
            held.below[j][i] = HELD_COL(j) < n && row + HELD_ROW(i) < ROWS(a) ? AT(a, row + HELD_ROW(i), HELD_COL(j)) : 0;
        }
    if (LOCAL_ID == 0) failure = LEAF;

    #pragma unroll
    for (int j = 0; j < HELD; j++)
        for (int k = j * SQUARE; k < min(n, (j + 1) * SQUARE); k++) {
            #pragma unroll
            for (int i = 0; i < HELD; i++) {
                if (HELD_COL(j) == k && i >= j && HELD_ROW(i) >= k) triangle[packed(HELD_ROW(i), k)] = held.top[j][i];
                if (HELD_COL(j) == k) columns_below[k % 2][HELD_ROW(i)] = held.below[j][i];
            }
            sync_local();
            eliminate(&held, triangle + packed(0, k), columns_below[k % 2], k, j);
        }

    FOR_SHARE(j, 0, n) {
        roots[j] = sqrt(triangle[packed(j, j)]);
        if (!is_good_root(roots[j])) atomic_min(&failure, (int)j);
    }
    sync_global();
    #pragma unroll
    for (int j = 0; j < HELD; j++) {
        int col = HELD_COL(j);
        real root = col < n ? roots[col] : 1, inverse = 1 / root;
        #pragma unroll
        for (int i = 0; i < HELD; i++) {
            int at = HELD_ROW(i);
            if (col < n && row + at < ROWS(a)) AT(a, row + at, col) = QUOTIENT(held.below[j][i], root, inverse);
            if (GROUP_ID == 0 && i >= j && col <= at && at < n)
                AT(corner, at, col) = at == col ? root : QUOTIENT(triangle[packed(at, col)], root, inverse);
        }
    }
    note_failure(first, failure, PASS(info));
}
