// The program behind the passes that measure data along directions.
#include "blas/gram/batch.h"
#include "include/tiles.h"
#include "models/placing.h"

// Writes each row to a column of `placed`: its features in common units and then, if there is room, a 1, all times the
// root of its weight, and a plain 1. A row of no weight gives zeros, whatever it holds.
KERNEL void place_rows(Tiles tiles, MATRIX(const datum, x), MATRIX(const datum, weights), MATRIX(const real, placings),
                       MATRIX(real, placed)) {
    FOR_EACH(j, i, placed, tiles) {
        real root = LENGTH(weights) > 0 ? sqrt((real)ITEM(weights, i)) : 1, value = 1;
        if (j < COLS(x)) {
            Placing own = COLS(placings) > 0 ? RECORD(Placing, placings, j) : (Placing){1, 0, 0, 1};
            value = (fma((real)AT(x, i, j), own.factor, -own.centre) - own.centre_tail) * own.gain;
        }
        AT(placed, j, i) = root == 0 ? 0 : j > COLS(x) ? 1 : value * root;
    }
}
