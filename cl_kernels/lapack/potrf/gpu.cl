// A Cholesky panel on a GPU. A group takes the top and LEAF of the rows below it.
//
// The work-items form a square, and each holds the elements that lie a multiple of its side from its own place. The
// loop computes L·D, where A = L·D·Lᵀ; square roots wait until the end, so that a step needs one barrier.
#include "include/square.h"
#include "lapack/potrf/panel.h"

#define HELD (LEAF / SQUARE)

typedef struct { real top[HELD][HELD], below[HELD][HELD]; } Held;

// Shows held column j to the whole group.
INLINE void show_column(const Held *held, int j, __local real *triangle, __local real (*columns_below)[LEAF]) {
    #pragma unroll
    for (int i = 0; i < HELD; i++) {
        if (i > j || (i == j && HELD_ROW(i) >= HELD_COL(j)))
            triangle[packed(HELD_ROW(i), HELD_COL(j))] = held->top[j][i];
        columns_below[HELD_COL(j) & 1][HELD_ROW(i)] = held->below[j][i];
    }
}

// Takes the finished column k out of the later ones, and shows column k + 1, which that finishes.
INLINE void eliminate(Held *held, __local real *triangle, __local real (*columns_below)[LEAF], int k) {
    const __local real *column = triangle + packed(0, k);
    real pivot = column[k], inverse = 1 / pivot, top[HELD], below[HELD];
    #pragma unroll
    for (int i = 0; i < HELD; i++) top[i] = column[max(HELD_ROW(i), k)], below[i] = columns_below[k & 1][HELD_ROW(i)];
    #pragma unroll
    for (int j = 0; j < HELD; j++) {
        if (HELD_COL(j) <= k) continue;
        real entry = column[HELD_COL(j)], multiplier = QUOTIENT(entry, pivot, inverse);
        #pragma unroll
        for (int i = 0; i < HELD; i++) {
            if (i >= j) held->top[j][i] = fma(-multiplier, top[i], held->top[j][i]);
            held->below[j][i] = fma(-multiplier, below[i], held->below[j][i]);
        }
        if (HELD_COL(j) == k + 1) show_column(held, j, triangle, columns_below);
    }
}

KERNEL void potrf_panel(TRAPEZOID) {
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
            held.below[j][i] = HELD_COL(j) < n && row + HELD_ROW(i) < ROWS(a)
                ? AT(a, row + HELD_ROW(i), HELD_COL(j)) : 0;
        }
    if (LOCAL_ID == 0) failure = LEAF;

    if (HELD_COL(0) == 0) show_column(&held, 0, triangle, columns_below);
    for (int k = 0; k < n; k++) {
        sync_local();
        eliminate(&held, triangle, columns_below, k);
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
