// The figures that go back to the host. Column k of `report` has target k's coefficients, their standard errors and its
// figures. The last column has the centre to predict from, which features vary, and the figures of the whole fit.
#include "models/regression/columns.h"

// These mirror src/models/regression/solution.rs.
enum { INTERCEPT_VALUE, INTERCEPT_ERROR, OFFSET, UNEXPLAINED_SHARE, RESIDUAL_SD, ERROR_ESTIMATE, SQUARES_ERROR,
       WORST_SUM_ERROR };
enum { VARYING, CONDITION, SUM_LEAK, DATA_LEAK, ROWS_USED, RESIDUAL_DF, FAILURE };
enum { NO_FAILURE, BAD_DATA, NO_FACTOR };
#define FIGURE(name, k) AT(report, 2 * SLOPE_COUNT + (name), k)

// Mean j as the data's type holds it, in the units of the moments. `narrow` says that it is f32.
INLINE real centre_of(MOMENTS(m), long j, bool narrow) {
    real mean = ldexp(MEAN(m, j).x, (int)EXPONENT(m, j));
    return ldexp(narrow ? (real)(float)mean : mean, -(int)EXPONENT(m, j));
}

// `rank` is negative if it is the number of features that vary. `largest` holds the largest eigenvalues
// of A and its `inverse`. `whitened_means` is R·m. A group for each target.
KERNEL void report_fit(int centred, int narrow, long rank, MOMENTS(m), MATRIX(const real, columns),
                       MATRIX(const real, inverse), MATRIX(const real, whitened_means), MATRIX(const real, largest),
                       MATRIX(const int, info), MATRIX(const real, slopes), MATRIX(const real, progress),
                       MATRIX(real, report)) {
    __local pair pair_scratch[GROUP];
    __local real scratch[GROUP];
    long k = GROUP_ID, features = SLOPE_COUNT, target = features + k, whole = COLS(slopes);
    int exponent = EXPONENT(m, target), top = largest_unit(PASS_MOMENTS(m), PASS(columns), features, scratch);

    // Each real2 carries two unrelated sums.
    real2 counts = 0, leaks = 0, lengths = 0, solution = 0, spread = 0;
    pair at_centre = 0;
    real worst_noise = 0;
    FOR_SHARE(j, 0, features) {
        real z = SCALED_SLOPE(j, k), middle = centred ? centre_of(PASS_MOMENTS(m), j, narrow) : 0;
        counts += (real2)(UNIT(j) > 0, PENALTY(j) * AT(inverse, j, j));
        leaks += (real2)(SUM_NOISE(j), DATA_NOISE(j)) * AT(inverse, j, j);
        lengths += (real2)(SUM_NOISE(j) * square(z), square(ITEM(whitened_means, j)));
        solution += both_squares(z, PASS_MOMENTS(m), PASS(columns), j, top);
        spread += both_squares(sqrt(AT(inverse, j, j)), PASS_MOMENTS(m), PASS(columns), j, top);
        at_centre = pair_add(at_centre, pair_multiply(pair_of(middle), SLOPE(j, k)));
        worst_noise = fmax(worst_noise, SUM_NOISE(j));
        if (k == 0) AT(report, j, whole) = ldexp(middle, (int)EXPONENT(m, j));
        if (k == 0) AT(report, features + j, whole) = UNIT(j) > 0;
    }
    // A sum is stored as soon as it can be. Otherwise AMD's compiler keeps all of its terms in registers until then.
    real norm = one_norm(PASS(columns), features, scratch);
    leaks = group_plain_sum(leaks, pair_scratch);
    if (GLOBAL_ID == 0) FIGURE(SUM_LEAK, whole) = norm * leaks.x, FIGURE(DATA_LEAK, whole) = leaks.y;
    at_centre = group_pair_sum(at_centre, pair_scratch);
    if (LOCAL_ID == 0) FIGURE(OFFSET, k) = ldexp(pair_add(INTERCEPT(k), at_centre).x, exponent);
    worst_noise = group_max(worst_noise, scratch);
    if (LOCAL_ID == 0) FIGURE(WORST_SUM_ERROR, k) = fmax(worst_noise, SUM_NOISE(target)) / ROUNDING_MARGIN;
    counts = group_plain_sum(counts, pair_scratch);

    real df = (real)(ROW_COUNT(m) - centred) - ((rank < 0 ? counts.x : rank) - counts.y);
    real sd = df > 0 ? sqrt(UNEXPLAINED(k) / df) / TARGET_UNIT(target) : NAN;
    FOR_SHARE(j, 0, features) {
        int to_data = exponent - (int)EXPONENT(m, j);
        AT(report, j, k) = ldexp(SLOPE(j, k).x, to_data);
        AT(report, features + j, k) = UNIT(j) > 0 ? ldexp(sd * UNIT(j) * sqrt(AT(inverse, j, j)), to_data) : NAN;
    }
    lengths = group_plain_sum(lengths, pair_scratch);
    real sensitivity = relative_size(spread, solution, pair_scratch);
    if (LOCAL_ID > 0) return;

    // Entry (i, j) of the equations is off by about g_i·g_j, where g² is SUM_NOISE less its margin. So their residual
    // is off by g_j·`disturbance`, and coefficient j by that times ‖(A⁻¹)_j‖, which is at most √(‖A⁻¹‖·(A⁻¹)_jj).
    real disturbance = UNIT(target) > 0
        ? sqrt(lengths.x / ROUNDING_MARGIN) + sqrt(SUM_NOISE(target) / ROUNDING_MARGIN) : 0;
    real error = disturbance * sqrt(worst_noise / ROUNDING_MARGIN * ITEM(largest, 1)) * sensitivity;
    FIGURE(INTERCEPT_VALUE, k) = ldexp(INTERCEPT(k).x, exponent);
    FIGURE(INTERCEPT_ERROR, k) = centred ? ldexp(sd * sqrt(1 / WEIGHT(m).x + lengths.y), exponent) : NAN;
    FIGURE(UNEXPLAINED_SHARE, k) = UNIT(target) > 0 ? UNEXPLAINED(k) : NAN;
    FIGURE(RESIDUAL_SD, k) = ldexp(sd, exponent);
    FIGURE(ERROR_ESTIMATE, k) = disturbance > 0 && sensitivity > 0 ? error : 0;
    FIGURE(SQUARES_ERROR, k) = disturbance > 0 ? square(disturbance) / UNEXPLAINED(k) : 0;
    if (k > 0) return;
    FIGURE(VARYING, whole) = counts.x;
    FIGURE(CONDITION, whole) = sqrt(ITEM(largest, 0) * ITEM(largest, 1));
    FIGURE(ROWS_USED, whole) = ROW_COUNT(m);
    FIGURE(RESIDUAL_DF, whole) = df;
    FIGURE(FAILURE, whole) = FAULT_ROW(m) >= 0 ? BAD_DATA : VALUE(info) != 0 ? NO_FACTOR : NO_FAILURE;
}

// R² from the moments of [residuals | targets]. A work-item for each target.
KERNEL void score(MOMENTS(m), MATRIX(real, scores)) {
    long k = GLOBAL_ID, target = LENGTH(scores) + k;
    if (k >= LENGTH(scores)) return;
    real total = SCATTER(m, target, target).x, ratio = cross_product(PASS_MOMENTS(m), k, k, false).x / total;
    ITEM(scores, k) = total > 0 ? 1 - ldexp(ratio, 2 * (int)(EXPONENT(m, k) - EXPONENT(m, target))) : NAN;
}
