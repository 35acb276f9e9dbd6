// The normal equations A·z = B of the columns scaled to unit length.
#include "models/regression/columns.h"

// Mirrors `ROUNDING_MARGIN` in src/stats/gram/mod.rs.
#define ROUNDING_MARGIN 8

typedef struct { real unit, sum_noise, data_noise; } Scaling;

// `data_epsilon` is the spacing of the data's type. A feature whose spread is within the noise counts as constant; a
// target keeps whatever spread it has.
INLINE Scaling scaling_of(MOMENTS(m), long j, bool centred, bool feature, real data_epsilon) {
    real squares = cross_product(PASS_MOMENTS(m), j, j, centred).x;
    real sum_noise = fmax(ROUNDING(m, j), ROUNDING_MARGIN * EPSILON * squares);
    real data_noise = square(data_epsilon) * cross_product(PASS_MOMENTS(m), j, j, false).x;
    Scaling flat = {0, ROUNDING_MARGIN * EPSILON, 0}, varying = {1 / sqrt(squares), sum_noise / squares, data_noise / squares};
    return squares > sum_noise + (feature ? data_noise : 0) ? varying : flat;
}

// Writes `scaled` = [A | B], with zeros for constant features. For Cholesky, `factor` is A with ones on the diagonal there,
// and `sides` is [I | B] with zeros there. A group for each column.
KERNEL void scale_equations(int centred, real data_epsilon, MOMENTS(m), MATRIX(real, columns), MATRIX(real, scaled),
                            MATRIX(real, factor), MATRIX(real, sides)) {
    __local real scratch[GROUP];
    long j = GROUP_ID, features = ROWS(scaled);
    Scaling own = scaling_of(PASS_MOMENTS(m), j, centred, j < features, data_epsilon);
    real absolute_sum = 0;
    FOR_SHARE(i, 0, features) {
        pair units = two_product(own.unit, scaling_of(PASS_MOMENTS(m), i, centred, true, data_epsilon).unit);
        real entry = pair_multiply(cross_product(PASS_MOMENTS(m), max(i, j), min(i, j), centred), units).x;
        AT(scaled, i, j) = entry;
        AT(sides, i, j) = j < features ? i == j && own.unit > 0 : entry;
        if (j < features) AT(factor, i, j) = i == j && own.unit == 0 ? 1 : entry;
        absolute_sum += fabs(entry);
    }
    absolute_sum = group_sum(absolute_sum, scratch);
    if (LOCAL_ID == 0) {
        UNIT(j) = own.unit;
        SUM_NOISE(j) = own.sum_noise;
        DATA_NOISE(j) = own.data_noise;
        ABSOLUTE_SUM(j) = absolute_sum;
    }
}

// Takes the solution z of the scaled equations to the data's own units. A work-item for each coefficient.
KERNEL void unscale(MOMENTS(m), MATRIX(const real, columns), MATRIX(const real, z), MATRIX(real, coefficients)) {
    long j = GLOBAL_ID % ROWS(z), k = GLOBAL_ID / ROWS(z), target = ROWS(z) + k;
    if (k >= COLS(z)) return;
    bool varies = UNIT(j) > 0 && UNIT(target) > 0;
    AT(coefficients, j, k) = varies ? ldexp(AT(z, j, k) * UNIT(j) / UNIT(target), (int)(EXPONENT(m, target) - EXPONENT(m, j))) : 0;
}
