// From the moments of some rows to their cross-products in standard units.
#include "include/tiles.h"
#include "models/placing.h"
#include "stats/moments.h"

// A column's unit in the moments, and its mean. The 1 comes after the features, and a target is taken as it is.
typedef struct { long place; real unit, mean; } Standardised;

INLINE Standardised standardised_column(MOMENTS(m), MATRIX(const real, placings), long j) {
    Standardised column = {0, 0, 1};
    if (j == COLS(placings)) return column;
    Placing own = {1, 0, 0, 1};
    if (j < COLS(placings)) own = RECORD(Placing, placings, j);
    column.place = j - (j > COLS(placings));
    real ratio = ldexp(own.factor, (int)EXPONENT(m, column.place));
    pair mean = MEAN(m, column.place) * ratio;
    column.unit = ratio * own.gain, column.mean = ((mean.x - own.centre) + (mean.y - own.centre_tail)) * own.gain;
    return column;
}

// Adds the products of [features | 1] with [features | 1 | targets].
KERNEL void add_products(Tiles tiles, MOMENTS(m), MATRIX(const real, placings), MATRIX(real, products)) {
    FOR_EACH(i, j, products, tiles) {
        Standardised a = standardised_column(PASS_MOMENTS(m), PASS(placings), i);
        Standardised b = standardised_column(PASS_MOMENTS(m), PASS(placings), j);
        real product = SCATTER(m, a.place, b.place).x * a.unit * b.unit + WEIGHT(m).x * a.mean * b.mean;
        AT(products, i, j) += FAULT_ROW(m) >= 0 ? NAN : ROW_COUNT(m) > 0 ? product : 0;
    }
}
