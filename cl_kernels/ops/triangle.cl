// Overwrites a square matrix's strict upper triangle: with its lower one, or with zeros.
#include "include/real.h"
#include "include/tiles.h"

KERNEL void mirror_lower(Tiles tiles, MATRIX(real, a)) {
    FOR_EACH(i, j, a, tiles) if (i > j) AT(a, j, i) = AT(a, i, j);
}

KERNEL void keep_lower(Tiles tiles, MATRIX(real, a)) {
    // In memory order, whichever way the matrix lies.
    if (ROW_STRIDE(a) <= COL_STRIDE(a)) {
        FOR_EACH(i, j, a, tiles) if (i < j) AT(a, i, j) = 0;
    } else {
        FOR_EACH(j, i, a, tiles) if (i < j) AT(a, i, j) = 0;
    }
}
