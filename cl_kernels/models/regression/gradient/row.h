// A pass that finds each row's linear predictor, transforms it into a multiplier, and sums the features times that. It
// reads the data once. Needs PAIRED: whether to compute in pairs of reals. The residuals and the sums both need the
// precision: with only the residuals exact, large ones leave a well-posed fit at six digits.
//
// For each target, `table` has three columns: the factors that take the data to the units of the moments, and the high
// and low parts of the slopes. Zeros pad the features, and the last row has the target's factor and the intercept.
// A group sums a share of the rows for one target. For each of those, `parts` has a column of high parts and one of
// low: the features' sums, then that of the multipliers, then that of the losses.
#include "blas/gram/batch.h"
#include "include/pair.h"

// Adds x·(high + low) to a sum, for a scalar or a vector type. The errors gather in its low part, unnormalised (Ogita,
// Rump and Oishi).
#define DEFINE_ADD_PRODUCT(name, type, Sum)                                                             \
    typedef struct { type high, low; } Sum;                                                             \
    INLINE Sum name(Sum sum, type x, type high, type low) {                                             \
        type product = x * high, total = sum.high + product, added = total - sum.high;                  \
        type error = ((sum.high - (total - added)) + (product - added)) + fma(x, high, -product);       \
        Sum paired = {total, sum.low + fma(x, low, error)}, plain = {fma(x, high, sum.high), sum.low};  \
        return PAIRED ? paired : plain;                                                                 \
    }
DEFINE_ADD_PRODUCT(add_product, real, Sum)

INLINE Sum add_sums(Sum a, Sum b) {
    pair sum = two_sum(a.high, b.high);
    Sum paired = {sum.x, a.low + (b.low + sum.y)}, plain = {a.high + b.high, 0};
    return PAIRED ? paired : plain;
}

// One target's columns of the table.
typedef struct { const __global real *factors, *highs, *lows; } Slopes;

INLINE Slopes slopes_of(MATRIX(const real, table), long k) {
    Slopes slopes = {&AT(table, 0, 3 * k), &AT(table, 0, 3 * k + 1), &AT(table, 0, 3 * k + 2)};
    return slopes;
}

// The sums of the rows' multipliers and of their losses.
typedef struct { Sum multipliers, losses; } Totals;

// The per-row transform of least squares: the multiplier is the weighted residual, and the loss its weighted square.
// With no columns in y, the target counts as zero.
INLINE pair transform_row(Totals *totals, Slopes slopes, long last, Sum predictor, real target, real weight) {
    Sum intercept = {slopes.highs[last], slopes.lows[last]};
    Sum minus_target = {-target * slopes.factors[last], 0};
    Sum excess = add_sums(add_sums(predictor, intercept), minus_target);
    pair residual = -two_sum(excess.high, excess.low), multiplier = pair_multiply(residual, pair_of(weight));
    totals->multipliers = add_product(totals->multipliers, 1, multiplier.x, multiplier.y);
    totals->losses = add_product(totals->losses, residual.x, multiplier.x, multiplier.y);
    return multiplier;
}

INLINE void store_part(MATRIX(real, parts), long part, long j, Sum sum) {
    AT(parts, j, 2 * part) = sum.high;
    AT(parts, j, 2 * part + 1) = sum.low;
}
