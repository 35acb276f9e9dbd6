// What the solvers know about each column: a table with a row for each feature and then each target.
#include "include/group.h"
#include "stats/moments.h"

// The factor that takes the column from the units of the moments to unit length; 0 if it is constant to working
// precision.
#define UNIT(j) AT(columns, j, 0)
// The noise in its entries of the scaled matrix A: from rounding the sums, relative to ‖A‖₁, and from rounding the
// data.
#define SUM_NOISE(j) AT(columns, j, 1)
#define DATA_NOISE(j) AT(columns, j, 2)
// The sum of the magnitudes in its column of A.
#define ABSOLUTE_SUM(j) AT(columns, j, 3)

// The ridge penalty's share of its diagonal entry of A.
#define PENALTY(j) AT(columns, j, 4)
// The factor that takes the data to the units of the moments; 0 for a constant feature.
#define FACTOR(j) AT(columns, j, 5)
#define TARGET_UNIT(j) (UNIT(j) > 0 ? UNIT(j) : 1)

// A solution, in pairs and in the units of the moments: a column for each target, with a row for each feature and then
// the intercept.
#define SLOPE(j, k) PAIR_AT(slopes, j, k)
#define SLOPE_COUNT (ROWS(slopes) / 2 - 1)
#define INTERCEPT(k) SLOPE(SLOPE_COUNT, k)
// The slope for the scaled equations.
#define SCALED_SLOPE(j, k) (UNIT(j) > 0 ? SLOPE(j, k).x * TARGET_UNIT(SLOPE_COUNT + (k)) / UNIT(j) : 0)
// How each target's solution stands: 1 - R², and the size of the last step relative to the solution.
#define UNEXPLAINED(k) AT(progress, 0, k)
#define LAST_STEP(k) AT(progress, 1, k)
// The weighted sums of the residuals times each feature, of the residuals, and of their squares.
#define GRADIENT(j, k) PAIR_AT(gradient, j, k)
#define RESIDUAL_SUM(k) GRADIENT(SLOPE_COUNT, k)
#define RESIDUAL_SQUARES(k) GRADIENT(SLOPE_COUNT + 1, k)

INLINE real2 plus_both(real2 a, real2 b) { return a + b; }

DEFINE_GROUP_FOLD(group_pair_sum, pair, pair_add)
DEFINE_GROUP_FOLD(group_plain_sum, real2, plus_both)

// Errors are measured in two norms: of the scaled solution, and of the coefficients in the data's units. The second is
// taken relative to the largest unit, 2 to this power.
INLINE int largest_unit(MOMENTS(m), MATRIX(const real, columns), long features, __local real *scratch) {
    real top = NO_EXPONENT;
    FOR_SHARE(j, 0, features) if (UNIT(j) > 0) top = fmax(top, ilogb(UNIT(j)) - EXPONENT(m, j));
    return group_max(top, scratch);
}

// What entry j of a scaled vector adds to the squares of both norms.
INLINE real2 both_squares(real z, MOMENTS(m), MATRIX(const real, columns), long j, int top) {
    return (real2)(square(z), square(ldexp(z * UNIT(j), -(int)EXPONENT(m, j) - top)));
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
    FOR_SHARE(j, 0, features) largest = fmax(largest, ABSOLUTE_SUM(j));
    return group_max(largest, scratch);
}
