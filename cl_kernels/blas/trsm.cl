// Solves A·X = alpha·B in place for a triangular A of at most LEAF rows. A group owns PANEL columns of B, and a
// work-item a piece of one row of them. An upper triangle is a lower one read backwards.
#include "blas/leaf.h"

// Mirrors `PANEL` in src/blas/trsm.rs.
#define PANEL 16
#if GROUP == 1
#define PIECE 16
#else
#define PIECE 4
#endif
#define PIECES (PANEL / PIECE)
typedef JOIN(REAL, PIECE) Piece;

KERNEL void trsm_leaf(int upper, int unit, real alpha, MATRIX(const real, a), MATRIX(real, b)) {
    __local real triangle[PACKED_SIZE];
    __local Piece pieces[LEAF * PIECES];
    __local real *x = (__local real *)pieces;
    int n = ROWS(a), first = upper ? n - 1 : 0, direction = upper ? -1 : 1;
    long col = GROUP_ID * PANEL;
    int cols = min((long)PANEL, COLS(b) - col);

    for (int e = LOCAL_ID; e < n * LEAF; e += GROUP) {
        int i = e % LEAF, j = e / LEAF;
        if (j <= i && i < n) triangle[packed(i, j)] = unit && i == j ? 1 : AT(a, first + direction * i, first + direction * j);
    }
    for (int e = LOCAL_ID; e < n * PANEL; e += GROUP)
        x[e] = e % PANEL < cols ? alpha * AT(b, first + direction * (e / PANEL), col + e % PANEL) : 0;

    // Step k takes row k - 1 out of the rows below it, which finishes row k.
    for (int k = 0; k < n; k++) {
        sync_local();
        for (int e = k * PIECES + LOCAL_ID; e < n * PIECES; e += GROUP) {
            int i = e / PIECES;
            Piece own = pieces[e];
            if (k > 0) own = fma((Piece)-triangle[packed(i, k - 1)], pieces[(k - 1) * PIECES + e % PIECES], own);
            if (i == k) own /= triangle[packed(k, k)];
            pieces[e] = own;
        }
    }
    sync_local();
    for (int e = LOCAL_ID; e < n * PANEL; e += GROUP)
        if (e % PANEL < cols) AT(b, first + direction * (e / PANEL), col + e % PANEL) = x[e];
}
