// Solves A·X = alpha·B in place for a triangular A of at most LEAF rows. A group owns PANEL columns of B, and a
// work-item holds four elements of one row. An upper triangle is a lower one read backwards.
#include "blas/leaf.h"

/// The right-hand sides that a GPU's group solves for.
#define PANEL 16
#define PIECES (PANEL / 4)

KERNEL void trsm_leaf(flag upper, flag unit, real alpha, MATRIX(const real, a), MATRIX(real, b)) {
    __local real triangle[PACKED_SIZE], inverses[LEAF];
    __local real4 pieces[GROUP];
    __local real *x = (__local real *)pieces;
    int n = ROWS(a), first = upper ? n - 1 : 0, direction = upper ? -1 : 1;
    long col = GROUP_ID * PANEL;
    int cols = min((long)PANEL, COLS(b) - col);

    #pragma unroll
    for (int load = 0; load < LEAF * LEAF / GROUP; load++) {
        int i = (load * GROUP + LOCAL_ID) % LEAF, j = (load * GROUP + LOCAL_ID) / LEAF;
        real entry = j + unit <= i && i < n ? AT(a, first + direction * i, first + direction * j) : 1;
        if (j <= i) triangle[packed(i, j)] = entry;
    }
    #pragma unroll
    for (int load = 0; load < LEAF * PANEL / GROUP; load++) {
        int e = load * GROUP + LOCAL_ID;
        x[e] = e / PANEL < n && e % PANEL < cols ? alpha * AT(b, first + direction * (e / PANEL), col + e % PANEL) : 0;
    }
    sync_local();
    FOR_SHARE(i, 0, n) inverses[i] = 1 / triangle[packed(i, i)];
    real4 own = pieces[LOCAL_ID];

    // Step k takes row k - 1 out of the rows below it, which finishes row k.
    for (int k = 0, i = LOCAL_ID / PIECES; k < n; k++) {
        sync_local();
        real4 pivot = triangle[packed(k, k)], inverse = inverses[k];
        if (k > 0 && i >= k)
            own = fma((real4)-triangle[packed(i, k - 1)], pieces[(k - 1) * PIECES + LOCAL_ID % PIECES], own);
        if (i == k) pieces[LOCAL_ID] = QUOTIENT(own, pivot, inverse);
    }
    sync_local();
    for (int e = LOCAL_ID; e < n * PANEL; e += GROUP)
        if (e % PANEL < cols) AT(b, first + direction * (e / PANEL), col + e % PANEL) = x[e];
}
