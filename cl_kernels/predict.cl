// out = offsets + (x - centre)·coefficients. Centring first keeps the digits that a large mean would cancel.
#include "include/real.h"
#include "include/tiles.h"

KERNEL void predict(Tiles tiles, MATRIX(const real, x), MATRIX(const real, centre), MATRIX(const real, coefficients),
                    MATRIX(const real, offsets), MATRIX(real, out)) {
    FOR_EACH(i, k, out, tiles) {
        real sum = 0;
        for (long j = 0; j < COLS(x); j++) sum = fma(AT(x, i, j) - ITEM(centre, j), AT(coefficients, j, k), sum);
        AT(out, i, k) = ITEM(offsets, k) + sum;
    }
}
