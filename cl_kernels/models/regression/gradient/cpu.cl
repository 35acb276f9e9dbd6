// The pass on a CPU. A work-item takes a few rows at a time, with vectors along them, and keeps its sums in its own
// columns of `parts`. Those and the table are padded to whole vectors.
#include "include/cpu.h"
#include "models/regression/gradient/row.h"

#define AT_ONCE 4

DEFINE_ADD_PRODUCT(add_products, realv, Sums)

// The features from j on. Unless they are `contiguous`, those past the last repeat it.
INLINE realv load_features(const __global datum *row, long step, int j, int features, const bool contiguous) {
    union { JOIN(DATUM, VECTOR) all; datum at[VECTOR]; } values;
    if (contiguous) values.all = load_vector(row + j);
    #pragma unroll
    for (int e = 0; e < (contiguous ? 0 : VECTOR); e++) values.at[e] = row[min(j + e, features - 1) * step];
    return JOIN(convert_, JOIN(REAL, VECTOR))(values.all);
}

INLINE Sum across(Sums sums) {
    union { realv all; real at[VECTOR]; } highs = {sums.high}, lows = {sums.low};
    Sum sum = {highs.at[0], lows.at[0]};
    #pragma unroll
    for (int e = 1; e < VECTOR; e++) sum = add_sums(sum, (Sum){highs.at[e], lows.at[e]});
    return sum;
}

typedef struct { const __global datum *at[AT_ONCE]; long step; int features; } Rows;

INLINE void add_to_predictors(Sums predictors[AT_ONCE], const Rows *rows, Slopes slopes, int j, const bool contiguous) {
    realv factors = load_vector(slopes.factors + j), highs = load_vector(slopes.highs + j);
    #pragma unroll
    for (int r = 0; r < AT_ONCE; r++) {
        realv values = load_features(rows->at[r], rows->step, j, rows->features, contiguous) * factors;
        predictors[r] = add_products(predictors[r], values, highs, load_vector(slopes.lows + j));
        if (contiguous) prefetch_line(rows->at[r] + j + 2 * AT_ONCE * rows->features);
    }
}

INLINE void add_to_sums(__global real *highs, __global real *lows, const Rows *rows, Slopes slopes,
                        const pair multipliers[AT_ONCE], int j, const bool contiguous) {
    realv factors = load_vector(slopes.factors + j);
    Sums sums = {load_vector(highs + j), load_vector(lows + j)};
    #pragma unroll
    for (int r = 0; r < AT_ONCE; r++) {
        realv values = load_features(rows->at[r], rows->step, j, rows->features, contiguous) * factors;
        sums = add_products(sums, values, (realv)multipliers[r].x, (realv)multipliers[r].y);
    }
    store_vector(sums.high, highs + j);
    if (PAIRED) store_vector(sums.low, lows + j);
}

CPU_KERNEL void sum_gradient(long share_rows, BATCH, MATRIX(const real, table), MATRIX(real, parts)) {
    long targets = COLS(table) / 3, k = GROUP_ID % targets, next = GROUP_ID / targets * share_rows;
    long end = min(ROWS(x), next + share_rows);
    int features = COLS(x), by_vector = COL_STRIDE(x) == 1 ? features / VECTOR * VECTOR : 0;
    Slopes slopes = slopes_of(PASS(table), k);
    __global real *highs = &AT(parts, 0, 2 * GROUP_ID), *lows = &AT(parts, 0, 2 * GROUP_ID + 1);
    for (int j = 0; j < ROWS(parts); j++) highs[j] = lows[j] = 0;
    Totals totals = {{0, 0}, {0, 0}};
    while (true) {
        // The next rows with weight. If they run out, the last stands in for the rest, with no multiplier.
        long places[AT_ONCE];
        int count = 0;
        for (; count < AT_ONCE && next < end; next++)
            if (WEIGHT_AT(next) > 0) places[count++] = next;
        if (count == 0) break;
        Rows rows = {{0}, COL_STRIDE(x), features};
        Sums predictors[AT_ONCE];
        #pragma unroll
        for (int r = 0; r < AT_ONCE; r++) {
            rows.at[r] = &AT(x, places[min(r, count - 1)], 0);
            predictors[r].high = predictors[r].low = 0;
        }
        for (int j = 0; j < by_vector; j += VECTOR) add_to_predictors(predictors, &rows, slopes, j, true);
        for (int j = by_vector; j < features; j += VECTOR) add_to_predictors(predictors, &rows, slopes, j, false);

        pair multipliers[AT_ONCE];
        #pragma unroll
        for (int r = 0; r < AT_ONCE; r++)
            multipliers[r] = r >= count ? pair_of(0)
                : transform_row(&totals, slopes, ROWS(table) - 1, across(predictors[r]),
                                COLS(y) > 0 ? AT(y, places[r], k) : 0, WEIGHT_AT(places[r]));
        for (int j = 0; j < by_vector; j += VECTOR) add_to_sums(highs, lows, &rows, slopes, multipliers, j, true);
        for (int j = by_vector; j < features; j += VECTOR)
            add_to_sums(highs, lows, &rows, slopes, multipliers, j, false);
    }
    store_part(PASS(parts), GROUP_ID, features, totals.multipliers);
    store_part(PASS(parts), GROUP_ID, features + 1, totals.losses);
}
