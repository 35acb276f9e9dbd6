// From a batch's Gram matrix to its moments, in pairs throughout.
#include "include/group.h"
#include "include/tiles.h"
#include "stats/findings.h"
#include "stats/moments.h"

// The power of two that takes column j from its frame to the units of `Moments`.
INLINE int excess_exponent(MATRIX(const real, totals), MATRIX(const real, frame), long j) {
    real size = fmax(fabs(SHIFT(j)), sqrt(PAIR_AT(totals, j, j).x));
    return size > 0 && isfinite(size) ? ilogb(size) : NO_EXPONENT;
}

// Centres the totals, whose last row holds the column sums and the weight. `rounding` is the floor under their relative
// error, which a measured `drift` may raise. The batch has `rows` rows from `first_row` on.
//
// If there has been no audit, `bad_rows` is empty, and any sum that is out of `bounds` counts as a fault at the first
// element.
KERNEL void centre(Tiles tiles, real rounding, Bounds bounds, long first_row, long rows, MATRIX(const real, totals),
                   MATRIX(const real, frame), MATRIX(const int, findings), MATRIX(const long, bad_rows),
                   MATRIX(const real, of_weights), MATRIX(const real, drift), NEW_MOMENTS(m)) {
    __local real scratch[GROUP];
    long ones = COLUMN_COUNT(m);
    pair weight = PAIR_AT(totals, ones, ones);
    bool bad_weight = FOUND(BAD_WEIGHT) < INT_MAX, faulty = bad_weight || FOUND(BAD_COLUMN) < INT_MAX;
    bool empty = faulty || FOUND(ZERO_WEIGHTS) == rows;
    FOR_EACH_OF(i, j, ones, ones, tiles) {
        if (i < j) continue;
        int excess_i = excess_exponent(PASS(totals), PASS(frame), i);
        int excess_j = excess_exponent(PASS(totals), PASS(frame), j);
        pair sum_i = pair_ldexp(PAIR_AT(totals, ones, i), -excess_i);
        pair mean_j = pair_divide(pair_ldexp(PAIR_AT(totals, ones, j), -excess_j), weight);
        pair products = pair_ldexp(PAIR_AT(totals, i, j), -excess_i - excess_j);
        SCATTER(m, i, j) = SCATTER(m, j, i) = empty ? pair_of(0) : pair_add(products, -pair_multiply(sum_i, mean_j));
        if (i == j) {
            MEAN(m, j) = empty ? pair_of(0) : pair_add(mean_j, pair_of(ldexp(SHIFT(j), -excess_j)));
            EXPONENT(m, j) = empty ? NO_EXPONENT : excess_j - ilogb(SCALE(j));
            ROUNDING(m, j) = empty ? 0
                : fmax(rounding, LENGTH(drift) > 0 ? ROUNDING_MARGIN * ITEM(drift, j) : 0) * products.x;
        }
    }
    real suspects = 0;
    FOR_SHARE(j, 0, GROUP_ID == 0 && LENGTH(bad_rows) == 0 ? ones : 0)
        suspects += is_out_of_bounds(bounds, PASS(totals), j);
    suspects = group_sum(suspects, scratch);
    real lightest = COLS(of_weights) > 0 ? INFINITY : 1, heaviest = COLS(of_weights) == 0;
    FOR_SHARE(part, 0, GROUP_ID == 0 ? COLS(of_weights) : 0) {
        lightest = fmin(lightest, OF_WEIGHTS(part).lightest);
        heaviest = fmax(heaviest, OF_WEIGHTS(part).heaviest);
    }
    lightest = -group_max(-lightest, scratch);
    heaviest = group_max(heaviest, scratch);
    if (GLOBAL_ID > 0) return;
    WEIGHT(m) = empty ? pair_of(0) : weight;
    LIGHTEST(m) = empty ? 0 : lightest;
    HEAVIEST(m) = empty ? 0 : heaviest;
    ROW_COUNT(m) = faulty ? 0 : rows - FOUND(ZERO_WEIGHTS);
    FAULT_ROW(m) = bad_weight ? first_row + FOUND(BAD_WEIGHT)
        : faulty ? first_row + ITEM(bad_rows, FOUND(BAD_COLUMN)) : suspects > 0 ? 0 : -1;
    FAULT_COLUMN(m) = bad_weight ? ones : faulty ? FOUND(BAD_COLUMN) : suspects > 0 ? 0 : -1;
}
