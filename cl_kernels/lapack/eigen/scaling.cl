// Takes a matrix to unit size, and its eigenvalues back. `largest` is its largest magnitude.
#include "include/real.h"
#include "include/tiles.h"
#include "lapack/info.h"

// A matrix with NaN or infinity becomes zero, so that no later step meets either.
KERNEL void scale_to_unit(Tiles tiles, MATRIX(const real, largest), MATRIX(real, a), MATRIX(int, info)) {
    bool finite = isfinite(VALUE(largest));
    real scale = unit_scale(VALUE(largest));
    FOR_EACH(i, j, a, tiles) AT(a, i, j) = finite ? AT(a, i, j) * scale : 0;
    if (GLOBAL_ID == 0) VALUE(info) = finite ? 0 : INFO_NOT_FINITE;
}

KERNEL void scale_back(MATRIX(const real, largest), MATRIX(real, values)) {
    long i = GLOBAL_ID;
    if (i < LENGTH(values))
        ITEM(values, i) = isfinite(VALUE(largest)) ? ITEM(values, i) / unit_scale(VALUE(largest)) : NAN;
}
