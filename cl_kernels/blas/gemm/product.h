// What the gemm variants share. Each computes C = alpha·A·B + beta·C on one part of C.
//
// A group owns a tile of C and one split: some of A's columns. With several splits, each has a C of its own,
// and those lie side by side. Or else it owns a tile of one member of a stack of such products.
#include "blas/tile/operand.h"

ENUM(Part) { PART_ALL, PART_LOWER, PART_UPPER };

/// A split has `steps` terms. If `members` is not 0, there is one split, and the members lie these distances apart.
typedef struct { long steps, members, next_a, next_b, next_c; } Splits;

#define PRODUCT \
    Part part, real alpha, real beta, Splits splits, MATRIX(const real, a), MATRIX(const real, b), MATRIX(real, c)
#define PASS_PRODUCT part, alpha, beta, splits, PASS(a), PASS(b), PASS(c)

// A block of C. The elements to write are those within its shape whose row less their column lies in `band`.
typedef struct { __global real *start; long next_row, next_col; int rows, cols; int2 band; } Output;

typedef struct { Operand a, b; Output c; int steps; } Task;

// More than any tile's side, and far from overflow.
#define FAR (1 << 29)
// Groups walk C in stripes of this many tile rows, so that those that run together share A and B in the cache.
#define STRIPE 8

// Task number `index`.
INLINE Task task_of(PRODUCT, uint index, int tile_rows, int tile_cols) {
    uint down = (ROWS(a) + tile_rows - 1) / tile_rows, across = (COLS(b) + tile_cols - 1) / tile_cols;
    uint layer = index / (down * across), tile = index % (down * across), split = splits.members > 0 ? 0 : layer;
    uint top = tile / (STRIPE * across) * STRIPE, height = min(down - top, (uint)STRIPE), place = tile - top * across;
    long row = (long)(top + place % height) * tile_rows, col = (long)(place / height) * tile_cols;
    long step = split * splits.steps;
    int rows = min(ROWS(a) - row, (long)tile_rows), cols = min(COLS(b) - col, (long)tile_cols);
    int diagonal = max(min(col - row, (long)FAR), (long)-FAR);
    Task task = {{&AT(a, row, step) + layer * splits.next_a, ROW_STRIDE(a), COL_STRIDE(a), rows},
                 {&AT(b, step, col) + layer * splits.next_b, COL_STRIDE(b), ROW_STRIDE(b), cols},
                 {&AT(c, row, split * COLS(b) + col) + layer * splits.next_c, ROW_STRIDE(c), COL_STRIDE(c), rows, cols,
                  (int2)(part == PART_LOWER ? diagonal : -FAR, part == PART_UPPER ? diagonal : FAR)},
                 min(splits.steps, COLS(a) - step)};
    return task;
}

INLINE __global real *place_in(Output c, int i, int j) { return c.start + i * c.next_row + j * c.next_col; }

// What lies from (i, j) on.
INLINE Output output_from(Output c, int i, int j) {
    Output rest = {place_in(c, i, j), c.next_row, c.next_col, c.rows - i, c.cols - j, c.band - (i - j)};
    return rest;
}

INLINE bool is_wanted(Output c, int i, int j) {
    return (i < c.rows) & (j < c.cols) & (i - j >= c.band.x) & (i - j <= c.band.y);
}

// Whether all of the first `rows` × `cols` are to be written, and whether any may be.
INLINE bool all_wanted(Output c, int rows, int cols) { return is_wanted(c, rows - 1, 0) && is_wanted(c, 0, cols - 1); }
INLINE bool any_wanted(Output c, int rows, int cols) {
    return c.rows > 0 && c.cols > 0 && rows > c.band.x && -cols < c.band.y;
}

// alpha·product + beta·C(i, j). C is read only where it counts.
INLINE real result_at(Output c, real alpha, real product, real beta, int i, int j) {
    return fma(alpha, product, beta != 0 && is_wanted(c, i, j) ? beta * *place_in(c, i, j) : 0);
}

INLINE void store_at(Output c, real result, int i, int j) {
    if (is_wanted(c, i, j)) *place_in(c, i, j) = result;
}
