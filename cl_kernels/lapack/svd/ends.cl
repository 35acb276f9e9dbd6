// From the lower half of the spectrum of the Golub-Kahan matrix to singular values and vectors.
#include "include/real.h"
#include "include/tiles.h"

// `largest` is that of the matrix before it was scaled. Rounding can leave an eigenvalue on the wrong side of zero.
KERNEL void take_values(MATRIX(const real, largest), MATRIX(const real, eigenvalues), MATRIX(real, values)) {
    long i = GLOBAL_ID;
    if (i >= LENGTH(values)) return;
    real value = ITEM(eigenvalues, i) < 0 ? -ITEM(eigenvalues, i) : 0;
    ITEM(values, i) = isfinite(VALUE(largest)) ? value / unit_scale(VALUE(largest)) : NAN;
}

// Gives each column of Q the sign that makes R's `diagonal` positive, or negative if `negated`.
KERNEL void match_signs(Tiles tiles, flag negated, MATRIX(const real, diagonal), MATRIX(real, q)) {
    FOR_EACH(i, j, q, tiles) AT(q, i, j) = (ITEM(diagonal, j) < 0) != negated ? -AT(q, i, j) : AT(q, i, j);
}
