// Copies a square matrix's strict lower triangle over its upper one.
#include "include/real.h"
#include "include/tiles.h"

KERNEL void mirror_lower(Tiles tiles, MATRIX(real, a)) {
    FOR_EACH(i, j, a, tiles) if (i > j) AT(a, j, i) = AT(a, i, j);
}
