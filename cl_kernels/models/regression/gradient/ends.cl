// What comes before and after a gradient pass. `datum` is the type that the pass computes in.
#include "blas/gram/batch.h"
#include "models/regression/columns.h"

// Writes the pass's table. If it `skips`, a feature without a slope has no factor either. A work-item for each row of
// each target.
KERNEL void tabulate_slopes(flag has_targets, flag skips, MATRIX(const real, columns), MATRIX(const real, slopes),
                            MATRIX(datum, table)) {
    long row = GLOBAL_ID % ROWS(table), k = GLOBAL_ID / ROWS(table);
    if (k >= COLS(slopes)) return;
    bool is_last = row == ROWS(table) - 1, is_feature = row < SLOPE_COUNT;
    pair slope = is_last ? INTERCEPT(k) : is_feature ? SLOPE(row, k) : pair_of(0);
    datum high = slope.x;
    bool is_read = is_feature && !(skips && slope.x == 0);
    AT(table, row, 3 * k) = is_read ? FACTOR(row) : is_last && has_targets ? FACTOR(SLOPE_COUNT + k) : 0;
    AT(table, row, 3 * k + 1) = high;
    AT(table, row, 3 * k + 2) = (slope.x - high) + slope.y;
}

// Adds the pass's parts to the gradient, or starts it with them. A group for each entry.
KERNEL void add_parts(flag first, MATRIX(const datum, parts), MATRIX(real, gradient)) {
    __local pair scratch[GROUP];
    long j = GROUP_ID % (ROWS(gradient) / 2), k = GROUP_ID / (ROWS(gradient) / 2);
    pair sum = 0;
    FOR_SHARE(share, 0, COLS(parts) / 2 / COLS(gradient)) {
        long part = share * COLS(gradient) + k;
        sum = pair_add(sum, two_sum(AT(parts, j, 2 * part), AT(parts, j, 2 * part + 1)));
    }
    sum = group_pair_sum(sum, scratch);
    if (LOCAL_ID == 0) GRADIENT(j, k) = first ? sum : pair_add(GRADIENT(j, k), sum);
}

// A work-item for each entry.
KERNEL void merge_gradients(MATRIX(const real, other), MATRIX(real, gradient)) {
    long j = GLOBAL_ID % (ROWS(gradient) / 2), k = GLOBAL_ID / (ROWS(gradient) / 2);
    if (k < COLS(gradient)) GRADIENT(j, k) = pair_add(GRADIENT(j, k), PAIR_AT(other, j, k));
}

// What the scaled equations leave unexplained: B - A·z, or without targets -A·z. A work-item for each entry.
KERNEL void gradient_sides(flag centred, flag has_targets, COLUMNS, MATRIX(const real, slopes),
                           MATRIX(const real, gradient), MATRIX(real, sides)) {
    long j = GLOBAL_ID % ROWS(sides), k = GLOBAL_ID / ROWS(sides);
    if (k >= COLS(sides)) return;
    pair about_mean = pair_add(GRADIENT(j, k), centred ? -pair_multiply(MEAN(m, j), RESIDUAL_SUM(k)) : pair_of(0));
    real side = about_mean.x * UNIT(j);
    AT(sides, j, k) = has_targets ? side * TARGET_UNIT(ROWS(sides) + k) - PENALTY(j) * SCALED_SLOPE(j, k) : side;
}

// A direction of the scaled features, as a solution whose fitted values are the data along it. Entries within `noise`
// times its largest count as zero. A group for each.
KERNEL void directions_to_slopes(flag centred, real noise, COLUMNS, MATRIX(const real, directions),
                                 MATRIX(real, slopes)) {
    __local pair scratch[GROUP];
    __local real plain_scratch[GROUP];
    real largest = 0;
    FOR_SHARE(j, 0, ROWS(directions)) largest = fmax(largest, fabs(AT(directions, j, GROUP_ID)));
    largest = group_max(largest, plain_scratch);
    pair at_means = 0;
    FOR_SHARE(j, 0, ROWS(directions)) {
        real entry = AT(directions, j, GROUP_ID);
        SLOPE(j, GROUP_ID) = two_product(fabs(entry) <= noise * largest ? 0 : entry, UNIT(j));
        at_means = pair_add(at_means, pair_multiply(MEAN(m, j), SLOPE(j, GROUP_ID)));
    }
    at_means = group_pair_sum(at_means, scratch);
    if (LOCAL_ID == 0) INTERCEPT(GROUP_ID) = centred ? -at_means : pair_of(0);
}
