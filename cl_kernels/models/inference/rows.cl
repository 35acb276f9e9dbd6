// Figures for each row, in the target's standard units unless they say otherwise.
#include "models/inference/residuals.cl"

// The variance of each row's fitted value: its column of `a` times that of `b`.
KERNEL void multiply_columns(MATRIX(const real, a), MATRIX(const real, b), MATRIX(real, out)) {
    long i = GLOBAL_ID;
    if (i >= LENGTH(out)) return;
    real sum = 0;
    for (long j = 0; j < ROWS(a); j++) sum = fma(AT(a, j, i), AT(b, j, i), sum);
    ITEM(out, i) = fmax(sum, (real)0) + 0 * sum;
}

// The ends of each row's interval, in the data's units. `noise` is the variance of a new target at a weight of 1.
KERNEL void find_intervals(real reach, real gain, real noise, MATRIX(const datum, predictions),
                           MATRIX(const datum, weights), MATRIX(const real, variances), MATRIX(real, ends)) {
    long i = GLOBAL_ID;
    if (i >= ROWS(ends)) return;
    real weight = WEIGHT_AT(i), radius = reach * sqrt(gain * ITEM(variances, i) + (noise == 0 ? 0 : noise / weight));
    AT(ends, i, 0) = ITEM(predictions, i) - (weight < 0 ? NAN : radius);
    AT(ends, i, 1) = ITEM(predictions, i) + (weight < 0 ? NAN : radius);
}

// Each row's leverage, externally studentised residual and Cook's distance. The `multipliers` are the weighted
// residuals over their standard deviation, and the `lengths` the leverages at a weight of 1.
KERNEL void find_influence(real rounding, real df, real parameters, MATRIX(const datum, weights),
                           MATRIX(const real, lengths), MATRIX(const real, multipliers), MATRIX(real, out)) {
    long i = GLOBAL_ID;
    if (i >= ROWS(out)) return;
    real weight = WEIGHT_AT(i), leverage = weight >= 0 ? ITEM(lengths, i) * weight : NAN;
    real rest = 1 - leverage < rounding ? NAN : 1 - leverage;
    real internal = weight == 0 ? 0 : ITEM(multipliers, i) / sqrt(weight * rest);
    AT(out, i, 0) = leverage;
    AT(out, i, 1) = df > 1 ? internal * sqrt((df - 1) / (df - square(internal))) : NAN;
    AT(out, i, 2) = square(internal) * leverage / (rest * parameters);
}
