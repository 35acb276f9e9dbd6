// A final solution in the data's units, with its classical standard errors. A group for each target.
#include "models/regression/columns.h"

/// One feature's part in one target's fit.
typedef struct {
    real coefficient, std_error;
    /// The value to predict from: the feature's mean, as the data's type holds it.
    real centre;
    /// 0 if the feature is constant.
    real varies;
    /// 0 if the coefficient is zero, and not merely too small to hold.
    real has_slope;
    /// Its standard units, its slope in those, and its variance inflation factor.
    Placing placing;
    real standard_slope, inflation;
} FeatureFigures;

/// The rest of one target's fit.
typedef struct {
    real intercept, intercept_std_error;
    /// The prediction at the features' centres.
    real offset;
    /// 1 - R².
    real unexplained;
    real residual_sd, residual_df;
    /// Not 0 if the residuals are within the rounding.
    real is_exact;
    Placing placing;
    /// Of all of the rows, and not 0 unless each has a weight of 1.
    real weight, is_weighted;
} TargetFigures;

#define OF_FEATURE(j) RECORD(FeatureFigures, of_features, GROUP_ID * SLOPE_COUNT + (j))
#define OF_TARGET RECORD(TargetFigures, of_targets, GROUP_ID)

// Mean j as the data's type holds it, in the units of the moments. `narrow` says that it is f32.
INLINE real centre_of(MOMENTS(m), long j, bool narrow) {
    real mean = ldexp(MEAN(m, j).x, (int)EXPONENT(m, j));
    return ldexp(narrow ? (real)(float)mean : mean, -(int)EXPONENT(m, j));
}

INLINE void write_coefficients(bool centred, bool narrow, COLUMNS, MATRIX(const real, slopes),
                               MATRIX(real, of_features), MATRIX(real, of_targets), __local pair *scratch) {
    long k = GROUP_ID;
    int exponent = EXPONENT(m, SLOPE_COUNT + k);
    pair at_centre = 0;
    FOR_SHARE(j, 0, SLOPE_COUNT) {
        real centre = centred ? centre_of(PASS_MOMENTS(m), j, narrow) : 0;
        at_centre = pair_add(at_centre, pair_multiply(pair_of(centre), SLOPE(j, k)));
        OF_FEATURE(j).coefficient = ldexp(SLOPE(j, k).x, exponent - SLOPE_EXPONENT(j));
        OF_FEATURE(j).centre = ldexp(centre, (int)EXPONENT(m, j));
        OF_FEATURE(j).varies = UNIT(j) > 0;
        OF_FEATURE(j).placing = placing_of(PASS_COLUMNS, j, centred, UNIT(j));
        OF_FEATURE(j).standard_slope = SCALED_SLOPE(j, k);
        OF_FEATURE(j).has_slope = SLOPE(j, k).x != 0;
    }
    at_centre = group_pair_sum(at_centre, scratch);
    if (LOCAL_ID > 0) return;
    OF_TARGET.placing = placing_of(PASS_COLUMNS, SLOPE_COUNT + k, centred, TARGET_UNIT(SLOPE_COUNT + k));
    OF_TARGET.weight = WEIGHT(m).x, OF_TARGET.is_weighted = HEAVIEST(m) > 0 && (LIGHTEST(m) != 1 || HEAVIEST(m) != 1);
    OF_TARGET.intercept = ldexp(INTERCEPT(k).x, exponent);
    OF_TARGET.offset = ldexp(pair_add(INTERCEPT(k), at_centre).x, exponent);
}

// 1 - R² cannot be told from zero below this: `margin` times the data's rounding, and unless the solution `is_refined`,
// the sums' too.
INLINE real unexplained_floor(bool is_refined, real margin, COLUMNS, MATRIX(const real, slopes),
                              __local pair *scratch) {
    real2 noises = 0;
    FOR_SHARE(j, 0, SLOPE_COUNT) noises += (real2)(DATA_NOISE(j), SUM_NOISE(j)) * square(SCALED_SLOPE(j, GROUP_ID));
    long target = SLOPE_COUNT + GROUP_ID;
    noises = group_plain_sum(noises, scratch) + (real2)(DATA_NOISE(target), SUM_NOISE(target));
    return square(margin) * noises.x + (is_refined ? 0 : noises.y);
}

// `whitened_means` is R·m, where RᵀR is the `inverse` of A. A penalty takes its share off the degrees of freedom used.
// Any groups after the targets' copy the `root` R to `kept`, so that it shares the download.
KERNEL void infer(flag centred, flag narrow, flag is_refined, real margin, long rank, COLUMNS,
                  MATRIX(const real, inverse), MATRIX(const real, whitened_means), MATRIX(const real, slopes),
                  MATRIX(const real, progress), MATRIX(const real, root), MATRIX(real, of_features),
                  MATRIX(real, of_targets), MATRIX(real, kept)) {
    __local pair scratch[GROUP];
    if (GROUP_ID >= COLS(of_targets)) {
        for (long j = GROUP_ID - COLS(of_targets); j < COLS(kept); j += GROUP_COUNT - COLS(of_targets))
            FOR_SHARE(i, 0, ROWS(kept)) AT(kept, i, j) = AT(root, i, j);
        return;
    }
    long k = GROUP_ID, target = SLOPE_COUNT + k;
    int exponent = EXPONENT(m, target);
    real floor = unexplained_floor(is_refined, margin, PASS_COLUMNS, PASS(slopes), scratch);
    if (LOCAL_ID == 0) OF_TARGET.is_exact = UNEXPLAINED(k) <= floor;
    real2 sums = 0;
    FOR_SHARE(j, 0, SLOPE_COUNT) sums += (real2)(PENALTY(j) * AT(inverse, j, j), square(ITEM(whitened_means, j)));
    sums = group_plain_sum(sums, scratch);

    real df = (real)(ROW_COUNT(m) - centred) - (rank - sums.x);
    real sd = df > 0 ? sqrt(UNEXPLAINED(k) / df) / TARGET_UNIT(target) : NAN;
    FOR_SHARE(j, 0, SLOPE_COUNT) {
        real error = ldexp(sd * UNIT(j) * sqrt(AT(inverse, j, j)), exponent - (int)EXPONENT(m, j));
        OF_FEATURE(j).std_error = UNIT(j) > 0 ? error : NAN;
        OF_FEATURE(j).inflation = AT(inverse, j, j);
    }
    if (LOCAL_ID == 0) {
        OF_TARGET.intercept_std_error = centred ? ldexp(sd * sqrt(1 / WEIGHT(m).x + sums.y), exponent) : NAN;
        OF_TARGET.unexplained = UNIT(target) > 0 ? UNEXPLAINED(k) : NAN;
        OF_TARGET.residual_sd = ldexp(sd, exponent);
        OF_TARGET.residual_df = df;
    }
    write_coefficients(centred, narrow, PASS_COLUMNS, PASS(slopes), PASS(of_features), PASS(of_targets), scratch);
}
