// Residuals and their products with the features, with twice the wide type's precision. Both need it: with only the
// residuals exact, large ones leave a well-posed fit at six digits.
#include "include/tiles.h"
#include "models/regression/columns.h"
#include "stats/batch.h"

// Mirrors `SEGMENT` in src/models/regression/residuals.rs.
#define SEGMENT 256

// sum + x·factor. The errors gather in the low part, unnormalised (Ogita, Rump and Oishi).
INLINE pair add_product(pair sum, real x, pair factor) {
    pair product = two_product(x, factor.x), step = two_sum(sum.x, product.x);
    return (pair)(step.x, sum.y + fma(x, factor.y, step.y + product.y));
}

// high + low = y - intercept - x·slopes, in the units of the moments. With no columns in y it counts as zero. Unless
// `terms` is empty, its columns give the number of slopes that count, and then which they are.
KERNEL void take_residuals(Tiles tiles, MATRIX(const datum, x), MATRIX(const datum, y), MATRIX(const real, columns),
                           MATRIX(const real, slopes), MATRIX(const int, terms), MATRIX(real, high),
                           MATRIX(real, low)) {
    FOR_EACH(i, k, high, tiles) {
        pair sum = pair_add(pair_of(COLS(y) > 0 ? AT(y, i, k) * FACTOR(COLS(x) + k) : 0), -INTERCEPT(k));
        int count = ROWS(terms) > 0 ? AT(terms, 0, k) : COLS(x);
        for (int term = 0; term < count; term++) {
            long j = count < COLS(x) ? AT(terms, term + 1, k) : term;
            sum = add_product(sum, -AT(x, i, j) * FACTOR(j), SLOPE(j, k));
        }
        sum = two_sum(sum.x, sum.y);
        AT(high, i, k) = sum.x;
        if (COLS(low) > 0) AT(low, i, k) = sum.y;
    }
}

// Column s of `parts` is the gradient, all targets end to end, of segment s of the rows. `weights` is empty if there
// are none. A work-item for each entry.
KERNEL void gradient_parts(MATRIX(const datum, x), MATRIX(const datum, weights), MATRIX(const real, columns),
                           MATRIX(const real, high), MATRIX(const real, low), MATRIX(real, parts)) {
    long entries = ROWS(parts) / 2, entry = GLOBAL_ID % entries, segment = GLOBAL_ID / entries;
    long features = COLS(x), j = entry % (features + 2), k = entry / (features + 2);
    if (segment >= COLS(parts)) return;
    real factor = j < features ? FACTOR(j) : 0;
    pair sum = 0;
    for (long i = segment * SEGMENT; i < min(ROWS(x), (segment + 1) * SEGMENT); i++) {
        pair residual = (pair)(AT(high, i, k), AT(low, i, k));
        real value = j < features ? AT(x, i, j) * factor : j == features ? 1 : residual.x;
        if (LENGTH(weights) == 0) sum = add_product(sum, value, residual);
        else if (ITEM(weights, i) > 0)
            sum = add_product(sum, value, pair_multiply(residual, pair_of(ITEM(weights, i))));
    }
    PAIR_AT(parts, entry, segment) = two_sum(sum.x, sum.y);
}

// Adds the parts to the gradient, or starts it. A group for each entry.
KERNEL void add_gradient(int first, MATRIX(const real, parts), MATRIX(real, gradient)) {
    __local pair scratch[GROUP];
    long j = GROUP_ID % (ROWS(gradient) / 2), k = GROUP_ID / (ROWS(gradient) / 2);
    pair sum = 0;
    FOR_SHARE(s, 0, COLS(parts)) sum = pair_add(sum, PAIR_AT(parts, GROUP_ID, s));
    sum = group_pair_sum(sum, scratch);
    if (LOCAL_ID == 0) GRADIENT(j, k) = first ? sum : pair_add(GRADIENT(j, k), sum);
}

// The right-hand sides of the scaled equations for the next step. A work-item for each.
KERNEL void gradient_sides(int centred, MOMENTS(m), MATRIX(const real, columns), MATRIX(const real, slopes),
                           MATRIX(const real, gradient), MATRIX(real, sides)) {
    long j = GLOBAL_ID % ROWS(sides), k = GLOBAL_ID / ROWS(sides);
    if (k >= COLS(sides)) return;
    pair about_mean = pair_add(GRADIENT(j, k), centred ? -pair_multiply(MEAN(m, j), RESIDUAL_SUM(k)) : pair_of(0));
    AT(sides, j, k) = about_mean.x * UNIT(j) * TARGET_UNIT(ROWS(sides) + k) - PENALTY(j) * SCALED_SLOPE(j, k);
}
