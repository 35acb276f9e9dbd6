// Moves elements between views, converting them if the types differ. Needs FROM and TO: the element types.
#include "include/tiles.h"

KERNEL void copy(Tiles tiles, MATRIX(const FROM, x), MATRIX(TO, y)) {
    SET_EACH(TO, i, j, y, tiles, (TO)AT(x, i, j))
}

KERNEL void fill(Tiles tiles, TO value, MATRIX(TO, y)) {
    FOR_EACH(i, j, y, tiles) AT(y, i, j) = value;
}
