// The figures that go back to the host.
#include "models/regression/columns.h"

DEFINE_GROUP_FOLD(group_pair_sum, pair, pair_add)

// Mean j as the data's type holds it, in the units of `Moments`.
INLINE real centre_of(MOMENTS(m), long j, bool narrow) {
    real mean = ldexp(MEAN(m, j).x, (int)EXPONENT(m, j));
    return ldexp(narrow ? (real)(float)mean : mean, -(int)EXPONENT(m, j));
}

// Column k of `figures` gets target k's intercept, its prediction at `centre`, and R². `whitened` is R·B, where RᵀR is the
// inverse of A. `narrow` says that the data is f32. A group for each target.
KERNEL void report_targets(int centred, int narrow, MOMENTS(m), MATRIX(const real, columns), MATRIX(const real, whitened),
                           MATRIX(const real, coefficients), MATRIX(real, centre), MATRIX(real, figures)) {
    __local pair pair_scratch[GROUP];
    __local real scratch[GROUP];
    long k = GROUP_ID, target = ROWS(coefficients) + k;
    int exponent = EXPONENT(m, target);
    pair at_zero = 0, at_centre = 0;
    real explained = 0;
    FOR_SHARE(j, 0, ROWS(coefficients)) {
        pair slope = pair_of(ldexp(AT(coefficients, j, k), (int)EXPONENT(m, j) - exponent));
        real middle = centred ? centre_of(PASS_MOMENTS(m), j, narrow) : 0;
        at_zero = pair_add(at_zero, pair_multiply(-MEAN(m, j), slope));
        at_centre = pair_add(at_centre, pair_multiply(pair_add(pair_of(middle), -MEAN(m, j)), slope));
        explained += square(AT(whitened, j, k));
        if (k == 0) ITEM(centre, j) = ldexp(middle, (int)EXPONENT(m, j));
    }
    at_zero = group_pair_sum(at_zero, pair_scratch);
    at_centre = group_pair_sum(at_centre, pair_scratch);
    explained = group_sum(explained, scratch);
    if (LOCAL_ID == 0) {
        AT(figures, 0, k) = centred ? ldexp(pair_add(MEAN(m, target), at_zero).x, exponent) : 0;
        AT(figures, 1, k) = centred ? ldexp(pair_add(MEAN(m, target), at_centre).x, exponent) : 0;
        AT(figures, 2, k) = UNIT(target) > 0 ? fmin(explained, (real)1) : NAN;
    }
}

// `figures` gets the number of features that vary, κ₂ of the scaled X from the `largest` eigenvalues of A and its inverse,
// and the noise that the inverse lets through: Σ N_j·(A⁻¹)_jj. That is infinite if `info` is a failure or there are too few
// rows, and negative if the moments met a fault. One group.
KERNEL void report_solver(int centred, MOMENTS(m), MATRIX(const real, columns), MATRIX(const real, inverse),
                          MATRIX(const real, largest), MATRIX(const int, info), MATRIX(real, figures)) {
    __local real scratch[GROUP];
    real norm = one_norm(PASS(columns), ROWS(inverse), scratch), varying = 0, noise = 0;
    FOR_SHARE(j, 0, ROWS(inverse)) {
        varying += UNIT(j) > 0;
        noise += (norm * SUM_NOISE(j) + DATA_NOISE(j)) * AT(inverse, j, j);
    }
    varying = group_sum(varying, scratch);
    noise = group_sum(noise, scratch);
    if (LOCAL_ID == 0) {
        ITEM(figures, 0) = varying;
        ITEM(figures, 1) = sqrt(ITEM(largest, 0) * ITEM(largest, 1));
        ITEM(figures, 2) = FAULT_ROW(m) >= 0 ? -1 : VALUE(info) == 0 && varying <= ROW_COUNT(m) - centred ? noise : INFINITY;
    }
}

// R² from the moments of [residuals | targets]. A work-item for each target.
KERNEL void score(MOMENTS(m), MATRIX(real, scores)) {
    long k = GLOBAL_ID, target = LENGTH(scores) + k;
    if (k >= LENGTH(scores)) return;
    real total = SCATTER(m, target, target).x, ratio = cross_product(PASS_MOMENTS(m), k, k, false).x / total;
    ITEM(scores, k) = total > 0 ? 1 - ldexp(ratio, 2 * (int)(EXPONENT(m, k) - EXPONENT(m, target))) : NAN;
}
