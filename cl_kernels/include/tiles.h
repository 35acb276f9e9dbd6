// Visits every element of a matrix. A group owns one tile, with `lanes` work-items down its rows and the rest across.
#include "include/kernel.h"

// Mirrors `Tiles` in src/array/tiles.rs. `down` is the number of tiles in a column of tiles.
typedef struct { int rows, cols, lanes; uint down; } Tiles;

INLINE long tile_row(Tiles tiles) { return (long)((uint)get_group_id(0) % tiles.down) * tiles.rows; }
INLINE long tile_col(Tiles tiles) { return (long)((uint)get_group_id(0) / tiles.down) * tiles.cols; }
INLINE int tile_lanes(Tiles tiles) { return GROUP == 1 ? 1 : tiles.lanes; }

#define FOR_EACH_OF(i, j, row_count, col_count, tiles)                   \
    for (long j = tile_col(tiles) + LOCAL_ID / tile_lanes(tiles),        \
              j##_end = min(col_count, tile_col(tiles) + tiles.cols),    \
              i##_start = tile_row(tiles) + LOCAL_ID % tile_lanes(tiles), \
              i##_end = min(row_count, tile_row(tiles) + tiles.rows);    \
         j < j##_end; j += GROUP / tile_lanes(tiles))                    \
        for (long i = i##_start; i < i##_end; i += tile_lanes(tiles))

#define FOR_EACH(i, j, a, tiles) FOR_EACH_OF(i, j, ROWS(a), COLS(a), tiles)

// Sets each element of y to `value`, an expression of i and j. A GPU's work-item computes all of its elements before it
// writes any, so that their reads overlap. The tiles must come from `Tiles::cover`.
#if GROUP == 1
#define SET_EACH(type, i, j, y, tiles, value) FOR_EACH(i, j, y, tiles) AT(y, i, j) = value;
#else
#define ELEMENTS_EACH 8
#define FOR_OWN(e, i, j, y, tiles, statement)                                        \
    _Pragma("unroll") for (int e = 0; e < ELEMENTS_EACH; e++) {                      \
        long i = tile_row(tiles) + ((e * GROUP + LOCAL_ID) & (tiles.rows - 1));      \
        long j = tile_col(tiles) + ((e * GROUP + LOCAL_ID) >> (31 - clz(tiles.rows))); \
        if (i < ROWS(y) && j < COLS(y)) statement;                                   \
    }
#define SET_EACH(type, i, j, y, tiles, value)               \
    {                                                       \
        type values[ELEMENTS_EACH];                         \
        FOR_OWN(e, i, j, y, tiles, values[e] = value)       \
        FOR_OWN(e, i, j, y, tiles, AT(y, i, j) = values[e]) \
    }
#endif
