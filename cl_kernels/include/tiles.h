// Visits every element of a matrix. A group owns one tile, with `lanes` work-items down its rows and the rest across.
#include "include/kernel.h"

/// A tile's shape. `down` is the number of tiles in a column of tiles.
typedef struct { int rows, cols, lanes; uint down; } Tiles;

INLINE long tile_row(Tiles tiles) { return (long)((uint)GROUP_ID % tiles.down) * tiles.rows; }
INLINE long tile_col(Tiles tiles) { return (long)((uint)GROUP_ID / tiles.down) * tiles.cols; }
INLINE int tile_lanes(Tiles tiles) { return GROUP == 1 ? 1 : tiles.lanes; }

#define FOR_EACH_OF(i, j, row_count, col_count, tiles)                   \
    for (long j = tile_col(tiles) + LOCAL_ID / tile_lanes(tiles),        \
              j##_end = min(col_count, tile_col(tiles) + tiles.cols),    \
              i##_start = tile_row(tiles) + LOCAL_ID % tile_lanes(tiles), \
              i##_end = min(row_count, tile_row(tiles) + tiles.rows);    \
         j < j##_end; j += GROUP / tile_lanes(tiles))                    \
        for (long i = i##_start; i < i##_end; i += tile_lanes(tiles))

#define FOR_EACH(i, j, a, tiles) FOR_EACH_OF(i, j, ROWS(a), COLS(a), tiles)

// A GPU's work-item owns up to this many elements of a tile from `Tiles::cover`, evenly spaced down a column or along a
// row. A kernel that memory bounds reads them all before it uses any, so that the reads overlap.
#define OWNED 8

// The first element, the spacing, and how many lie within the matrix.
typedef struct { long i, j; int down, across, count; } Owned;

INLINE Owned owned_of(Tiles tiles, long rows, long cols) {
    int lane_bits = 31 - clz(tiles.lanes);
    bool tall = tiles.rows > GROUP;
    Owned own = {tile_row(tiles) + (LOCAL_ID & (tiles.lanes - 1)), tile_col(tiles) + (LOCAL_ID >> lane_bits),
                 tall ? GROUP : 0, tall ? 0 : GROUP >> lane_bits};
    int room = min(tall ? rows - own.i : cols - own.j, (long)OWNED * GROUP), spacing = own.down + own.across;
    own.count = own.i < rows && own.j < cols ? (room + spacing - 1) >> (31 - clz(spacing)) : 0;
    return own;
}

// Runs `statement` for each owned element e of `a`, with `at` pointing to it.
#define FOR_OWNED(type, at, e, a, own, statement)                               \
    {                                                                           \
        __global type *at = &AT(a, own.i, own.j);                               \
        long gap = own.down * ROW_STRIDE(a) + own.across * COL_STRIDE(a);       \
        _Pragma("unroll") for (int e = 0; e < OWNED; e++, at += gap)            \
            if (e < own.count) statement;                                       \
    }
