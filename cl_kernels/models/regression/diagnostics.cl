// How far a one-pass solution can be trusted. A group for each target.
#include "models/regression/columns.h"
#include "models/regression/condition.cl"

/// What the precision ladder decides by. The first eight are one target's, and the rest are the same for all.
typedef struct {
    /// The relative errors to expect in the coefficients, and in the residual sum of squares.
    real error, squares_error;
    /// The largest relative error of any column's sums.
    real sum_error;
    /// The noise from rounding the target, relative to its spread; infinite if it has none.
    real target_noise;
    /// What independent noise of the target's own size would do to the coefficients, relative to them.
    real noise_gain;
    /// What a change of 1 in the right-hand side could do to them, likewise.
    real side_gain;
    /// What a gradient would leave in them, if it were summed only to the data's own precision.
    real gradient_error;
    /// For a spectral solve, the scaled solution's norm over the coefficients', in the largest feature's unit.
    real unit_gain;
    /// Σ N_j·(A⁻¹)_jj, for the noise N from rounding the sums and from rounding the data.
    real sum_leak, data_leak;
    /// κ₂ of the scaled features, from below.
    real condition;
    /// The features that are not constant, and the rows with weight.
    real varying, rows;
    /// The least weight, or 0 if that is not known; the mean weight; and their sum over that of all but the heaviest.
    real lightest, mean_weight, dominance;
    /// Not 0 if the data was bad or the factorisation failed.
    real failed;
} Diagnosis;

// `found` holds the largest eigenvalues of A and of its `inverse`, or is empty if those are small enough to find here.
// `info` is empty if nothing can have failed.
KERNEL void diagnose(flag is_spectral, COLUMNS, MATRIX(const real, a), MATRIX(const real, inverse),
                     MATRIX(const real, found), MATRIX(const int, info), MATRIX(const real, slopes),
                     MATRIX(const real, progress), MATRIX(real, diagnoses)) {
    __local real vectors[4 * ONE_GROUP_POWER];
    __local pair pair_scratch[GROUP];
    __local real scratch[GROUP];
    long k = GROUP_ID, features = SLOPE_COUNT, target = features + k;
    int top = largest_unit(PASS_COLUMNS, features, scratch);
    __global Diagnosis *out = &RECORD(Diagnosis, diagnoses, k);
    real2 largest = largest_of_small(&VALUE(a), &VALUE(inverse), LENGTH(found) > 0 ? 0 : features, vectors);
    if (LENGTH(found) > 0) largest = (real2)(ITEM(found, 0), ITEM(found, 1));

    // Each real2 carries two unrelated sums.
    real2 leaks = 0, counts = 0, solution = 0, spread = 0, whole_spread = 0;
    real worst_noise = 0, coarsest = 0;
    FOR_SHARE(j, 0, features) {
        real z = SCALED_SLOPE(j, k);
        leaks += (real2)(SUM_NOISE(j), DATA_NOISE(j)) * AT(inverse, j, j);
        counts += (real2)(UNIT(j) > 0, SUM_NOISE(j) * square(z));
        solution += both_squares(z, PASS_COLUMNS, j, top);
        spread += both_squares(sqrt(AT(inverse, j, j) * SHARE(j)), PASS_COLUMNS, j, top);
        whole_spread += both_squares(sqrt(AT(inverse, j, j)), PASS_COLUMNS, j, top);
        worst_noise = fmax(worst_noise, SUM_NOISE(j));
        if (UNIT(j) > 0) coarsest = fmax(coarsest, DATA_NOISE(j) / SHARE(j));
    }
    // A sum is stored as soon as it can be. Otherwise AMD's compiler keeps all of its terms in registers until then.
    real norm = one_norm(PASS(columns), features, scratch);
    leaks = group_plain_sum(leaks, pair_scratch);
    if (LOCAL_ID == 0) out->sum_leak = norm * leaks.x, out->data_leak = leaks.y;
    worst_noise = group_max(worst_noise, scratch);
    if (LOCAL_ID == 0) out->sum_error = fmax(worst_noise, SUM_NOISE(target)) / ROUNDING_MARGIN;
    coarsest = group_max(coarsest, scratch);
    counts = group_plain_sum(counts, pair_scratch);
    if (LOCAL_ID == 0) out->varying = counts.x;
    real sensitivity = relative_size(spread, solution, pair_scratch);
    real solve_sensitivity = relative_size(is_spectral ? whole_spread : spread, solution, pair_scratch);
    if (is_spectral) solution = group_plain_sum(solution, pair_scratch);
    if (LOCAL_ID > 0) return;
    out->unit_gain = is_spectral && solution.x > 0 ? sqrt(solution.x / solution.y) : 0;

    // Entry (i, j) of the equations is off by about g_i·g_j, where g² is SUM_NOISE less its margin. So their residual
    // is off by g_j·`disturbance`, and coefficient j by that times ‖(A⁻¹)_j‖, which is at most √(‖A⁻¹‖·(A⁻¹)_jj).
    // A penalty is exact, so only the data's share of that counts, unless eigenvectors have spread the rounding.
    real disturbance = UNIT(target) > 0
        ? sqrt(counts.y / ROUNDING_MARGIN) + sqrt(SUM_NOISE(target) / ROUNDING_MARGIN) : 0;
    real error = disturbance * sqrt(worst_noise / ROUNDING_MARGIN * largest.y) * solve_sensitivity;
    out->error = disturbance > 0 && sensitivity > 0 ? error : 0;
    out->squares_error = disturbance > 0 ? square(disturbance) / UNEXPLAINED(k) : 0;
    out->target_noise = UNIT(target) > 0 ? sqrt(DATA_NOISE(target)) : INFINITY;
    // Rounding averages out over the rows, unless it is as coarse as the target's spread.
    real coarseness = sqrt(DATA_NOISE(target) / SCATTER(m, target, target).x) / UNIT(target);
    out->noise_gain = sensitivity * fmax(sqrt(HEAVIEST(m) / WEIGHT(m).x), fmin(coarseness, (real)1));
    out->side_gain = sensitivity > 0 && UNIT(target) > 0 ? sensitivity * sqrt(largest.y) : 0;
    // Both the residuals and their products with the features are rounded before they are centred.
    real reach = 1 + sqrt(counts.y / worst_noise) + sqrt(largest.y * UNEXPLAINED(k));
    out->gradient_error = out->side_gain > 0 ? (sqrt(coarsest) * reach + out->target_noise) * sensitivity : 0;
    out->lightest = LIGHTEST(m);
    out->mean_weight = WEIGHT(m).x / ROW_COUNT(m);
    out->dominance = WEIGHT(m).x / lighter_weight(PASS_MOMENTS(m));
    out->condition = sqrt(largest.x * largest.y);
    out->rows = ROW_COUNT(m);
    out->failed = FAULT_ROW(m) >= 0 || (LENGTH(info) > 0 && VALUE(info) != 0);
}
