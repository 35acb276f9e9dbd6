// What the solvers know about each column: features first, and then targets.
#include "include/group.h"
#include "models/placing.h"
#include "stats/moments.h"

/// How a column enters the scaled equations A·z = B.
typedef struct {
    /// The factor that takes it from the units of the moments to unit length; 0 if it is constant to working precision.
    real unit;
    /// The noise in its entries of A: from rounding the sums, relative to ‖A‖₁, and from rounding the data.
    real sum_noise, data_noise;
    /// The ridge penalty's share of its diagonal entry of A, and the data's.
    real penalty, share;
    /// The penalty was divided by 2 to this power, to stay in range. It still dwarfs the data, so the true slope is the
    /// one found divided by as much.
    real excess;
    /// The sum of the magnitudes in its column of A.
    real absolute_sum;
    /// The factor that takes the data to the units of the moments; 0 for a constant feature.
    real factor;
} Scaling;

/// The moments, and a `Scaling` for each of their columns.
#define COLUMNS MOMENTS(m), MATRIX(const real, columns)
#define PASS_COLUMNS PASS_MOMENTS(m), PASS(columns)

#define UNIT(j) RECORD(Scaling, columns, j).unit
#define SUM_NOISE(j) RECORD(Scaling, columns, j).sum_noise
#define DATA_NOISE(j) RECORD(Scaling, columns, j).data_noise
#define PENALTY(j) RECORD(Scaling, columns, j).penalty
#define SHARE(j) RECORD(Scaling, columns, j).share
#define FACTOR(j) RECORD(Scaling, columns, j).factor
#define TARGET_UNIT(j) (UNIT(j) > 0 ? UNIT(j) : 1)
// Feature j's coefficient is its slope divided by 2 to this power, in the target's units.
#define SLOPE_EXPONENT(j) ((int)EXPONENT(m, j) + (int)RECORD(Scaling, columns, j).excess)

INLINE Placing placing_of(COLUMNS, long j, bool centred, real gain) {
    pair mean = centred && FACTOR(j) != 0 ? MEAN(m, j) : pair_of(0);
    Placing placing = {FACTOR(j), mean.x, mean.y, gain};
    return placing;
}

// A solution, in pairs and in the units of the moments: a column for each target, with a row for each feature and then
// the intercept.
#define SLOPE(j, k) PAIR_AT(slopes, j, k)
#define SLOPE_COUNT (ROWS(slopes) / 2 - 1)
#define INTERCEPT(k) SLOPE(SLOPE_COUNT, k)
// The slope for the scaled equations.
#define SCALED_SLOPE(j, k) (UNIT(j) > 0 ? SLOPE(j, k).x * TARGET_UNIT(SLOPE_COUNT + (k)) / UNIT(j) : 0)

/// How one target's solution stands.
typedef struct {
    /// 1 - R².
    real unexplained;
    /// The size of the last step, relative to the solution.
    real last_step;
} Progress;

#define UNEXPLAINED(k) RECORD(Progress, progress, k).unexplained
#define LAST_STEP(k) RECORD(Progress, progress, k).last_step
// The weighted sums of the residuals times each feature, of the residuals, and of their squares.
#define GRADIENT(j, k) PAIR_AT(gradient, j, k)
#define RESIDUAL_SUM(k) GRADIENT(SLOPE_COUNT, k)
#define RESIDUAL_SQUARES(k) GRADIENT(SLOPE_COUNT + 1, k)

INLINE real2 plus_both(real2 a, real2 b) { return a + b; }

DEFINE_COMPACT_GROUP_FOLD(group_pair_sum, pair, pair_add)
DEFINE_COMPACT_GROUP_FOLD(group_plain_sum, real2, plus_both)

// Errors are measured in two norms: of the scaled solution, and of the coefficients in the data's units. The second is
// taken relative to the largest unit, 2 to this power.
INLINE int largest_unit(COLUMNS, long features, __local real *scratch) {
    real top = 2 * NO_EXPONENT;
    FOR_SHARE(j, 0, features) if (UNIT(j) > 0) top = fmax(top, ilogb(UNIT(j)) - SLOPE_EXPONENT(j));
    return group_max(top, scratch);
}

// What entry j of a scaled vector adds to the squares of both norms.
INLINE real2 both_squares(real z, COLUMNS, long j, int top) {
    return (real2)(square(z), square(ldexp(z * UNIT(j), -SLOPE_EXPONENT(j) - top)));
}

// The larger ratio of the norms whose squares the work-items have summed.
INLINE real relative_size(real2 part, real2 whole, __local pair *scratch) {
    real2 scaled = group_plain_sum((real2)(part.x, whole.x), scratch);
    real2 own = group_plain_sum((real2)(part.y, whole.y), scratch);
    return sqrt(fmax(scaled.x == 0 ? 0 : scaled.x / scaled.y, own.x == 0 ? 0 : own.x / own.y));
}

// ‖A‖₁, and at least 1.
INLINE real one_norm(MATRIX(const real, columns), long features, __local real *scratch) {
    real largest = 1;
    FOR_SHARE(j, 0, features) largest = fmax(largest, RECORD(Scaling, columns, j).absolute_sum);
    return group_max(largest, scratch);
}
