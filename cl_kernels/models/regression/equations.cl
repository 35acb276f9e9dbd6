// The normal equations A·z = B of the columns scaled to unit length.
#include "models/regression/columns.h"

/// What the equations are formed with.
typedef struct {
    /// The spacing of the features' type, and of the targets'.
    real feature_epsilon, target_epsilon;
    real alpha;
} Forming;

// The squares that rounding by `epsilon` can put into column j. With an intercept, the heaviest row's rounding moves
// the mean along with it, and so counts only as much as the other rows weigh.
INLINE real data_noise_of(MOMENTS(m), long j, bool centred, real epsilon) {
    real weight = centred ? fmin(WEIGHT(m).x, 2 * lighter_weight(PASS_MOMENTS(m))) : WEIGHT(m).x;
    return square(epsilon) * (SCATTER(m, j, j).x + weight * square(MEAN(m, j).x));
}

// A feature whose spread is within the noise counts as constant; a target keeps whatever spread it has. Weights cannot
// make noise of a spread that is real, so if there are scalings from `even` weights, the noise is no more than there.
// If effects have been taken out, `left` has the norm of the noise that each column keeps from before.
INLINE Scaling scaling_of(Forming forming, MOMENTS(m), MATRIX(const real, even), MATRIX(const real, left), long j,
                          bool centred, bool feature) {
    real squares = cross_product(PASS_MOMENTS(m), j, j, centred).x, penalty = 0;
    real noise = data_noise_of(PASS_MOMENTS(m), j, centred, feature ? forming.feature_epsilon : forming.target_epsilon);
    if (COLS(even) > 0 && RECORD(Scaling, even, j).unit > 0)
        noise = fmin(noise, squares * RECORD(Scaling, even, j).data_noise);
    if (LENGTH(left) > 0) noise = fmax(noise, fmin(square(ldexp(ITEM(left, j), -(int)EXPONENT(m, j))), 2 * squares));
    Scaling flat = {0, ROUNDING_MARGIN * EPSILON, 0, 0, 0, 0, 0, 0};
    if (!(squares > ROUNDING(m, j) + (feature ? noise : 0))) return flat;
    int excess = 0;
    if (feature && forming.alpha > 0) {
        int most = min(ilogb(cross_product(PASS_MOMENTS(m), j, j, false).x) + MANTISSA_BITS + 16, MAX_EXPONENT - 8);
        excess = max(ilogb(forming.alpha) - 2 * (int)EXPONENT(m, j) - most, 0);
        penalty = ldexp(forming.alpha, -2 * (int)EXPONENT(m, j) - excess);
    }
    real total = squares + penalty;
    Scaling varying = {1 / sqrt(total), fmax(ROUNDING(m, j) / total, ROUNDING_MARGIN * EPSILON), noise / total,
                       penalty / total, squares / total, excess, 0, 0};
    return varying;
}

// Writes `scaled` = [A | B | m], where m is the features' means, with zeros for constant features. A group for each
// column.
KERNEL void scale_equations(flag centred, Forming forming, MOMENTS(m), MATRIX(const real, even),
                            MATRIX(const real, left), MATRIX(real, columns), MATRIX(real, scaled)) {
    __local real scratch[GROUP];
    long features = ROWS(scaled), j = min(GROUP_ID, COLUMN_COUNT(m) - 1);
    bool of_means = GROUP_ID > j;
    Scaling own = scaling_of(forming, PASS_MOMENTS(m), PASS(even), PASS(left), j, centred, j < features);
    real absolute_sum = 0;
    FOR_SHARE(i, 0, features) {
        real unit = scaling_of(forming, PASS_MOMENTS(m), PASS(even), PASS(left), i, centred, true).unit;
        real entry = pair_multiply(cross_product(PASS_MOMENTS(m), max(i, j), min(i, j), centred),
                                   two_product(own.unit, unit)).x;
        if (i == j) entry += own.penalty;
        if (of_means) entry = centred ? MEAN(m, i).x * unit : 0;
        AT(scaled, i, GROUP_ID) = entry;
        absolute_sum += fabs(entry);
    }
    own.absolute_sum = group_sum(absolute_sum, scratch);
    real to_moments = ldexp((real)1, -(int)EXPONENT(m, j));
    own.factor = own.unit > 0 || (j >= features && isfinite(to_moments)) ? to_moments : 0;
    if (LOCAL_ID == 0 && !of_means) RECORD(Scaling, columns, j) = own;
}

// A `Placing` for each column. The last has only the whole weight, as its gain.
KERNEL void place_columns(flag centred, COLUMNS, MATRIX(real, placings)) {
    FOR_SHARE(j, 0, COLUMN_COUNT(m)) RECORD(Placing, placings, j) = placing_of(PASS_COLUMNS, j, centred, UNIT(j));
    if (LOCAL_ID == 0) RECORD(Placing, placings, COLUMN_COUNT(m)) = (Placing){0, 0, 0, WEIGHT(m).x};
}
