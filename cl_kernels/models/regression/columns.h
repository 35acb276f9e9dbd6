// What the solvers know about each column: a table with a row for each feature and then each target.
#include "include/group.h"
#include "stats/moments.h"

// The factor that takes the column from the units of `Moments` to unit length; 0 if it is constant to working precision.
#define UNIT(j) AT(columns, j, 0)
// The noise in its entries of the scaled matrix A: from rounding the sums, relative to ‖A‖₁, and from rounding the data.
#define SUM_NOISE(j) AT(columns, j, 1)
#define DATA_NOISE(j) AT(columns, j, 2)
// The sum of the magnitudes in its column of A.
#define ABSOLUTE_SUM(j) AT(columns, j, 3)

// ‖A‖₁, and at least 1.
INLINE real one_norm(MATRIX(const real, columns), long features, __local real *scratch) {
    real largest = 1;
    FOR_SHARE(j, 0, features) largest = fmax(largest, ABSOLUTE_SUM(j));
    return group_max(largest, scratch);
}
