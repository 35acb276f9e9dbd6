// The normal equations A·z = B of the columns scaled to unit length.
#include "models/regression/columns.h"

// `data_epsilon` is the spacing of the data's type. A feature whose spread is within the noise counts as constant; a
// target keeps whatever spread it has.
INLINE Scaling scaling_of(MOMENTS(m), long j, bool centred, bool feature, real data_epsilon, real alpha) {
    real squares = cross_product(PASS_MOMENTS(m), j, j, centred).x;
    real data_noise = square(data_epsilon) * cross_product(PASS_MOMENTS(m), j, j, false).x;
    // A penalty beyond the range leaves as good as nothing of the coefficient either way.
    real penalty = feature ? fmin(ldexp(alpha, -2 * (int)EXPONENT(m, j)), EPSILON / SMALLEST_NORMAL) : 0;
    real total = squares + penalty;
    Scaling flat = {0, ROUNDING_MARGIN * EPSILON, 0, 0, 0, 0};
    Scaling varying = {1 / sqrt(total), fmax(ROUNDING(m, j) / total, ROUNDING_MARGIN * EPSILON), data_noise / total,
                       penalty / total, 0, 0};
    return squares > ROUNDING(m, j) + (feature ? data_noise : 0) ? varying : flat;
}

// Writes `scaled` = [A | B | m], where m is the features' means, with zeros for constant features. A group for each
// column.
KERNEL void scale_equations(flag centred, real data_epsilon, real alpha, MOMENTS(m), MATRIX(real, columns),
                            MATRIX(real, scaled)) {
    __local real scratch[GROUP];
    long features = ROWS(scaled), j = min(GROUP_ID, COLUMN_COUNT(m) - 1);
    bool of_means = GROUP_ID > j;
    Scaling own = scaling_of(PASS_MOMENTS(m), j, centred, j < features, data_epsilon, alpha);
    real absolute_sum = 0;
    FOR_SHARE(i, 0, features) {
        real unit = scaling_of(PASS_MOMENTS(m), i, centred, true, data_epsilon, alpha).unit;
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
