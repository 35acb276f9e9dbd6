// Moves elements between views, converting them if the types differ. Needs FROM_BITS and TO_BITS: their widths.
#include "include/tiles.h"

// Elements of one width move as integers, so that one program serves all such types. Only reals are converted.
#if FROM_BITS == 32 && TO_BITS == 32
#define FROM uint
#define TO uint
#elif FROM_BITS == TO_BITS
#define FROM ulong
#define TO ulong
#elif TO_BITS == 64
#define FROM float
#define TO double
#else
#define FROM double
#define TO float
#endif

typedef struct { ClflowLayout x, y; Tiles tiles; } Copy;
// Some drivers leave the padding at a struct's end out of its size, so this has none.
typedef struct { ClflowLayout y; Tiles tiles; TO value[8 / sizeof(TO)]; } Fill;

KERNEL void copy(const __global FROM *x_data, __global TO *y_data, Copy c) {
    const ClflowLayout x_layout = c.x, y_layout = c.y;
#if GROUP == 1
    FOR_EACH(i, j, y, c.tiles) AT(y, i, j) = (TO)AT(x, i, j);
#else
    Owned own = owned_of(c.tiles, ROWS(y), COLS(y));
    FROM values[OWNED];
    FOR_OWNED(const FROM, at, e, x, own, values[e] = *at)
    FOR_OWNED(TO, at, e, y, own, *at = (TO)values[e])
#endif
}

KERNEL void fill(__global TO *y_data, Fill f) {
    const ClflowLayout y_layout = f.y;
    FOR_EACH(i, j, y, f.tiles) AT(y, i, j) = f.value[0];
}
