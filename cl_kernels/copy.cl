// Moves elements between views, converting them if the types differ. Needs FROM and TO: the element types.
#include "include/tiles.h"

KERNEL void copy(Tiles tiles, MATRIX(const FROM, x), MATRIX(TO, y)) {
#if GROUP == 1
    FOR_EACH(i, j, y, tiles) AT(y, i, j) = (TO)AT(x, i, j);
#else
    Owned own = owned_of(tiles, ROWS(y), COLS(y));
    FROM values[OWNED];
    FOR_OWNED(const FROM, at, e, x, own, values[e] = *at)
    FOR_OWNED(TO, at, e, y, own, *at = (TO)values[e])
#endif
}

KERNEL void fill(Tiles tiles, TO value, MATRIX(TO, y)) {
    FOR_EACH(i, j, y, tiles) AT(y, i, j) = value;
}
