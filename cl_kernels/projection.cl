// The program that brings rows to standard units, for passes that go on with matrix products.
#include "blas/gram/batch.h"
#include "include/tiles.h"
#include "models/placing.h"

/// What a row is multiplied by: 1, the root of its weight, or its weight.
ENUM(Weighing) { WEIGHING_NONE, WEIGHING_ROOT, WEIGHING_WHOLE };

// Writes each row to a column of `placed`: its features in standard units and then, if there is room, a 1, all weighed,
// and a plain 1. A row of no weight gives zeros, whatever it holds.
KERNEL void place_rows(Tiles tiles, Weighing weighing, MATRIX(const datum, x), MATRIX(const datum, weights),
                       MATRIX(const real, placings), MATRIX(real, placed)) {
    FOR_EACH(j, i, placed, tiles) {
        real weight = WEIGHT_AT(i), value = 1;
        if (j < COLS(x))
            value = COLS(placings) > 0 ? standardised(AT(x, i, j), RECORD(Placing, placings, j)) : AT(x, i, j);
        real multiplier = weighing == WEIGHING_ROOT ? sqrt(weight) : weighing == WEIGHING_WHOLE ? weight : 1;
        AT(placed, j, i) = weight == 0 ? 0 : j > COLS(x) ? 1 : value * multiplier;
    }
}
