// What the kernels of the reduction to bidiagonal form share. The matrix is square and of about unit size, and its
// columns are contiguous.
//
// Step 2j makes the left reflector u that clears column j, and y = Aᵀ·u. Step 2j + 1 makes the right reflector v that
// clears row j, and z = (A - u·yᵀ)·v. A then owes -(u·yᵀ + z·vᵀ), which step 2j + 2 pays in the pass that makes its own
// y. Each group works out the reflector for itself, so a step is one launch.
#include "lapack/householder.h"

// u is column j of `left`, and v column j + 1 of `right`. Both start as zeros, as do `products`. `couplings` takes the
// diagonal and the superdiagonal in turn.
#define BIDIAGONALISATION \
    long step, MATRIX(real, work), MATRIX(real, left), MATRIX(real, right), MATRIX(real, products), \
    MATRIX(real, couplings)
#define PASS_BIDIAGONALISATION step, PASS(work), PASS(left), PASS(right), PASS(products), PASS(couplings)

/// The columns of `products`: y, z, and row j with the left reflector applied.
#define BIDIAGONAL_PRODUCTS 3
#define Y (&AT(products, 0, 0))
#define Z (&AT(products, 0, 1))
#define ROW (&AT(products, 0, 2))
// The reflectors that step 2j inherits.
#define OWED_U(j) ((j) > 0 ? &AT(left, 0, (j) - 1) : &AT(right, 0, 0))
#define OWED_V(j) (&AT(right, 0, j))

// An element with the change paid, from (u, z) at its row and (y, v) at its column.
INLINE real paid(real element, real2 row, real2 col) { return fma(-row.y, col.y, fma(-row.x, col.x, element)); }

// Writes what step 2j finds of index c, from x there and from column c's first element and its tail's product with x's.
INLINE void finish_column(BIDIAGONALISATION, Reflection r, real head, long c, real x, real first, real tails) {
    real along = along_reflector(r, head, first, tails);
    AT(left, c, step / 2) = x * r.scale;
    Y[c] = along;
    ROW[c] = fma(-reflector_head(r, head), along, first);
}

INLINE void finish_left(BIDIAGONALISATION, Reflection r, real head) {
    if (GLOBAL_ID > 0) return;
    AT(left, step / 2, step / 2) = reflector_head(r, head);
    ITEM(couplings, step) = r.coupling;
}

// Writes what step 2j + 1 finds of index i, from the product of the tails of row i and of ROW.
INLINE void finish_row(BIDIAGONALISATION, Reflection r, long i, real tails) {
    long next = step / 2 + 1;
    real first = fma(-AT(left, i, step / 2), Y[next], AT(work, i, next));
    Z[i] = along_reflector(r, ROW[next], first, tails);
    AT(right, i, next) = i == next ? reflector_head(r, ROW[next]) : ROW[i] * r.scale;
    if (i == next) ITEM(couplings, step) = r.coupling;
}
