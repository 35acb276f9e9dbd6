// Taking the effects out of rows of data.
#include "models/effects/levels.h"

/// Each factor's codes. One that is not there has no rows.
#define FACTORS Starts starts, MATRIX(const uint, first_codes), MATRIX(const uint, second_codes), \
                MATRIX(const uint, third_codes)

// Row i's levels. For a factor that is not there, the first factor's stands in.
#define OPEN_LEVELS(i)                                                                                \
    uint one = level_of(starts, 0, ITEM(first_codes, i));                                             \
    uint two = LENGTH(second_codes) > 0 ? level_of(starts, 1, ITEM(second_codes, i)) : one;           \
    uint three = LENGTH(third_codes) > 0 ? level_of(starts, 2, ITEM(third_codes, i)) : one;           \
    bool is_known = max(one, max(two, three)) != NO_LEVEL

// `effects` has a column for each level, and `origins` a column of high parts and one of low. `out` gets a column for
// each row of [x | y], which is NaN if a level is unknown. `lanes` work-items share a row.
KERNEL void subtract_effects(long share, int lanes, MATRIX(const datum, x), MATRIX(const datum, y), FACTORS,
                             MATRIX(const real, origins), MATRIX(const real, effects), MATRIX(datum, out)) {
    OPEN_SHARE(share, ROWS(x));
    real second = LENGTH(second_codes) > 0, third = LENGTH(third_codes) > 0;
    for (long i = first + LOCAL_ID / lanes; i < end; i += GROUP / lanes) {
        OPEN_LEVELS(i);
        if (!is_known) one = two = three = 0;
        const __global real *a = &AT(effects, 0, one), *b = &AT(effects, 0, two), *c = &AT(effects, 0, three);
        for (int j = LOCAL_ID % lanes; j < ROWS(out); j += GROUP == 1 ? 1 : lanes) {
            real value = j < COLS(x) ? AT(x, i, j) : AT(y, i, j - COLS(x));
            real effect = fma(third, c[j], fma(second, b[j], a[j]));
            AT(out, j, i) = is_known ? ((value - AT(origins, j, 0)) - AT(origins, j, 1)) - effect : NAN;
        }
    }
}

// The weights, with zeros for the rows of levels that have none left.
KERNEL void weigh_kept_rows(long share, MATRIX(const datum, weights), FACTORS, MATRIX(const real, level_weights),
                            MATRIX(datum, kept)) {
    OPEN_SHARE(share, LENGTH(kept));
    FOR_SHARE(i, first, end) {
        OPEN_LEVELS(i);
        bool is_kept = is_known && ITEM(level_weights, one) > 0 && ITEM(level_weights, two) > 0
            && ITEM(level_weights, three) > 0;
        ITEM(kept, i) = is_kept ? WEIGHT_AT(i) : 0;
    }
}
