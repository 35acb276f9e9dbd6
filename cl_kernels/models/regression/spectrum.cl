// Measures the noise along each direction of an eigendecomposition. A group for each.
#include "models/regression/columns.h"

// Row i of `measures` holds eigenvalue i, the floor that rounding the sums puts under it, the floor that rounding the
// data does, and the square of the direction's length.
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
    if (LOCAL_ID == 0) {
        AT(measures, i, 0) = ITEM(values, i);
        AT(measures, i, 1) = from_sums;
        AT(measures, i, 2) = from_data;
        AT(measures, i, 3) = squares;
    }
}
