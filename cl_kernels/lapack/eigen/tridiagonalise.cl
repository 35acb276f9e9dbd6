// One column of a blocked Householder reduction of the full symmetric, column-major matrix a.
//
// Reflector j is I - v·vᵀ, where ‖v‖² is 2 or v is zero, and changes A by -(v·wᵀ + w·vᵀ). Within a panel those changes
// are owed, not made: `panel` holds [V | W | V], so that one product of overlapping slices pays them all at the end.
// k is the column's place in the panel.
#include "include/group.h"

#define WIDTH (COLS(panel) / 3)
#define V(i, k) AT(panel, i, k)
#define W(i, k) AT(panel, i, WIDTH + (k))

// Brings column j up to date, takes its diagonal and subdiagonal entries, and replaces it by its reflector. One group.
KERNEL void make_reflector(long j, long k, MATRIX(real, a), MATRIX(real, panel), MATRIX(real, diagonal),
                           MATRIX(real, couplings)) {
    __local real scratch[GROUP];
    long n = ROWS(a);
    real tail = 0;
    FOR_SHARE(i, j, n) {
        real owed = 0;
        for (long c = 0; c < k; c++) owed += V(i, c) * W(j, c) + W(i, c) * V(j, c);
        AT(a, i, j) -= owed;
        if (i > j + 1) tail = fmax(tail, fabs(AT(a, i, j)));
    }
    tail = group_max(tail, scratch);
    sync_global();

    // A column far below the matrix's size still needs an accurate norm, or the reflector is not orthogonal.
    real head = j + 1 < n ? AT(a, j + 1, j) : 0, scale = unit_scale(fmax(tail, fabs(head))), squares = 0;
    if (LOCAL_ID == 0) ITEM(diagonal, j) = AT(a, j, j);
    FOR_SHARE(i, j + 1, n) squares += square(AT(a, i, j) * scale);
    real beta = -copysign(sqrt(group_sum(squares, scratch)), head), norm = sqrt(beta * (beta - head * scale));
    sync_global();

    if (LOCAL_ID == 0) ITEM(couplings, j) = tail > 0 ? beta / scale : head;
    FOR_SHARE(i, 0, n) {
        real v = i > j && tail > 0 ? (AT(a, i, j) * scale - (i == j + 1 ? beta : 0)) / norm : 0;
        AT(a, i, j) = V(i, k) = V(i, 2 * WIDTH + k) = v;
    }
}

// products = [V | W | A]ᵀ·v over the rows below j, with the k earlier columns of V and W and the later ones of A.
// A group for each.
KERNEL void multiply_reflector(long j, long k, MATRIX(const real, a), MATRIX(const real, panel),
                               MATRIX(real, products)) {
    __local real scratch[GROUP];
    long c = GROUP_ID, top = j + 1;
    const __global real *column = c < k ? &V(top, c) : c < 2 * k ? &W(top, c - k) : &AT(a, top, top + c - 2 * k);
    real product = group_dot(column, &V(top, k), ROWS(a) - top, scratch);
    if (LOCAL_ID == 0) ITEM(products, c) = product;
}

// w = y - (vᵀy / 2)·v, where y = A·v with what is owed taken off. One group.
KERNEL void make_update(long j, long k, MATRIX(const real, products), MATRIX(real, panel)) {
    __local real scratch[GROUP];
    long top = j + 1;
    real along = 0;
    FOR_SHARE(i, top, ROWS(panel)) {
        real owed = 0;
        for (long c = 0; c < k; c++) owed += V(i, c) * ITEM(products, k + c) + W(i, c) * ITEM(products, c);
        W(i, k) = ITEM(products, 2 * k + i - top) - owed;
        along = fma(W(i, k), V(i, k), along);
    }
    along = group_sum(along, scratch);
    FOR_SHARE(i, top, ROWS(panel)) W(i, k) = fma(-along / 2, V(i, k), W(i, k));
}
