// What both ways of fitting groups share: how a column is judged, and what is written.
#include "blas/gram/batch.h"

/// A row or an element for each group.
#define GROUP_RESULTS                                                                                                \
    MATRIX(datum, coefficients), MATRIX(datum, std_errors), MATRIX(datum, intercepts), MATRIX(datum, intercept_errors), \
    MATRIX(long, residual_dfs), MATRIX(int, ranks), MATRIX(int, solvers)
#define PASS_RESULTS \
    PASS(coefficients), PASS(std_errors), PASS(intercepts), PASS(intercept_errors), PASS(residual_dfs), \
    PASS(ranks), PASS(solvers)

// Values of `ranks` and `solvers`, which src/models/regression/groups/mod.rs documents.
#define NO_FIT (-1)
enum { BY_CHOLESKY, BY_SPECTRUM };

// The noise floor of a short run's sums, as for a whole fit.
#define RUN_NOISE (8 * EPSILON)

/// A column of a group, in units of 2^exponent.
typedef struct {
    real exponent, mean;
    /// Takes it to unit length, and is 0 if it is constant.
    real unit;
    /// The noise in its entries of the scaled equations, from rounding the sums and the data.
    real sum_noise, data_noise;
    /// Its scaled product with the target.
    real side;
} GroupColumn;

// From its `squares` about the mean, and what rounding the sums may have put into those.
INLINE GroupColumn judged(real mean, real squares, real from_sums, real weight, bool is_feature) {
    real from_data = square(DATA_BITS == 64 ? 0x1p-52f : 0x1p-23f) * (squares + weight * square(mean));
    bool varies = squares > from_sums + (is_feature ? from_data : 0);
    GroupColumn column = {0, mean + 0 * from_data, varies ? 1 / sqrt(squares) : 0,
                          varies ? from_sums / squares : RUN_NOISE, varies ? from_data / squares : 0, 0};
    return column;
}

// The residual standard deviation, from the `explained` share of the target's squares.
INLINE real deviation_of(GroupColumn target, real explained, long df) {
    return df <= 0 ? NAN : target.unit > 0 ? sqrt(fmax(1 - explained, (real)0) / df) / target.unit : 0;
}

// An entry of the scaled solution, as a slope in the columns' units.
INLINE real slope_of(real z, GroupColumn feature, GroupColumn target) {
    return target.unit > 0 ? z * feature.unit / target.unit : 0;
}

INLINE real median_of(real a, real b, real c) { return fmax(fmin(a, b), fmin(fmax(a, b), c)); }
