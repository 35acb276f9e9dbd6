// What the kernels of the Householder reduction share. The matrix is full, symmetric and of about unit size.
//
// With y = A·v and w = y - (vᵀy / 2)·v, reflector j changes A by -(v·wᵀ + w·vᵀ). Step j leaves that change owed, and
// the next pays it in the same pass over A that makes its own y.
// Each group works out the new reflector for itself, so a step is one launch.
#include "include/group.h"
#include "lapack/householder.h"

// Column j of `work` ends as reflector j, and column j + 1 starts as column j of A. The steps use the two columns of
// `products` in turn, for y.
#define REDUCTION long j, MATRIX(real, work), MATRIX(real, products), MATRIX(real, diagonal), MATRIX(real, couplings)
#define PASS_REDUCTION PASS(work), PASS(products), PASS(diagonal), PASS(couplings)
#define COLUMN(c) (&AT(work, 0, (c) + 1))
#define REFLECTOR(j) (&AT(work, 0, j))
#define PRODUCT(j) (&AT(products, 0, (j) % 2))

// The change that step j inherits, and its v and w at row j, and the diagonal element there that it leaves.
// Before step 0 `products` is zero, and serves as both.
typedef struct { const __global real *v, *y; real half_along; real2 at_j; real diagonal; } Owed;

// (v, w) at row i.
INLINE real2 owed_at(Owed owed, long i) { return (real2)(owed.v[i], fma(-owed.half_along, owed.v[i], owed.y[i])); }

// An element with the change paid, from (v, w) at its row and at its column.
INLINE real paid(real element, real2 row, real2 col) { return fma(-row.x, col.y, fma(-row.y, col.x, element)); }

INLINE Owed owed_to(long j, MATRIX(real, work), MATRIX(real, products), __local real *scratch) {
    Owed owed = {j > 0 ? REFLECTOR(j - 1) : PRODUCT(1), PRODUCT(j + 1)};
    real2 v_and_y = (real2)(owed.v[j], owed.y[j]);
    real diagonal = COLUMN(j)[j];
    owed.half_along = group_dot(owed.v + j, owed.y + j, ROWS(work) - j, scratch) / 2;
    owed.at_j = (real2)(v_and_y.x, fma(-owed.half_along, v_and_y.x, v_and_y.y));
    owed.diagonal = paid(diagonal, owed.at_j, owed.at_j);
    return owed;
}

// Writes v and y at row c, from x there and from column c's first element and its product with x.
INLINE void finish_row(REDUCTION, Reflection r, long c, real x, real first, real product) {
    REFLECTOR(j)[c] = (c == j + 1 ? x - r.coupling : x) * r.scale;
    PRODUCT(j)[c] = fma(-r.coupling, first, product) * r.scale;
}

// Writes T's entries, and the zeros at the top of the reflector.
INLINE void finish_step(REDUCTION, Owed owed, Reflection r) {
    for (long i = GLOBAL_ID; i <= j; i += GLOBAL_COUNT) REFLECTOR(j)[i] = 0;
    if (GLOBAL_ID > 0) return;
    ITEM(diagonal, j) = owed.diagonal;
    ITEM(couplings, j) = r.coupling;
}
