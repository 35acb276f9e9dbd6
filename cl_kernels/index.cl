// Kernels that move rows by indices on the device.
#include "include/real.h"
#include "include/tiles.h"

/// Row i of `out` is row `indices(i)` of `a`, or NaN if there is none. With `transposed`, the same for columns.
KERNEL void gather_rows(Tiles tiles, flag transposed, MATRIX(const real, a), MATRIX(const long, indices),
                        MATRIX(real, out)) {
    FOR_EACH(i, j, out, tiles) {
        long row = transposed ? i : ITEM(indices, i), col = transposed ? ITEM(indices, j) : j;
        AT(out, i, j) = 0 <= row && row < ROWS(a) && 0 <= col && col < COLS(a) ? AT(a, row, col) : NAN;
    }
}

/// Swaps columns `col` and `index`, if there is such a one. The tiles cover one column.
KERNEL void swap_cols(Tiles tiles, long col, MATRIX(const long, index), MATRIX(real, a)) {
    long other = VALUE(index);
    if (other < 0 || other >= COLS(a)) return;
    FOR_EACH_OF(i, j, ROWS(a), 1L, tiles) {
        real kept = AT(a, i, col);
        AT(a, i, col) = AT(a, i, other);
        AT(a, i, other) = kept;
    }
}
