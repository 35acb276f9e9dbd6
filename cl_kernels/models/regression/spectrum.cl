// Measures and scales the directions of an eigendecomposition. A group for each.
#include "models/regression/columns.h"

/// What is known about one direction v of the scaled features.
typedef struct {
    /// ‖X·v‖².
    real value;
    /// The floors under that, from rounding the sums and from rounding the data.
    real sum_noise, data_noise;
    /// ‖v‖².
    real squares;
} Measure;

KERNEL void measure_directions(MATRIX(const real, columns), MATRIX(const real, values), MATRIX(const real, directions),
                               MATRIX(real, measures)) {
    __local real scratch[GROUP];
    long i = GROUP_ID, features = LENGTH(values);
    real from_sums = 0, from_data = 0, squares = 0;
    FOR_SHARE(j, 0, features) {
        from_sums += SUM_NOISE(j) * square(AT(directions, j, i));
        from_data += DATA_NOISE(j) * square(AT(directions, j, i));
        squares += square(AT(directions, j, i));
    }
    real norm = one_norm(PASS(columns), features, scratch);
    from_sums = norm * group_sum(from_sums, scratch);
    from_data = group_sum(from_data, scratch);
    squares = group_sum(squares, scratch);
    Measure measure = {ITEM(values, i), from_sums, from_data, squares};
    if (LOCAL_ID == 0) RECORD(Measure, measures, i) = measure;
}

// Writes the directions as rows, each over its divisor.
KERNEL void divide_directions(MATRIX(const real, directions), MATRIX(const real, divisors), MATRIX(real, rows)) {
    FOR_SHARE(j, 0, ROWS(directions)) AT(rows, GROUP_ID, j) = AT(directions, j, GROUP_ID) / ITEM(divisors, GROUP_ID);
}
