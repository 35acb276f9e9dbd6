// Ridge solutions for many penalties from one eigendecomposition. The penalty is on the coefficients in the data's own
// units, so here all features share one unit, and all targets another: the largest of each.
#include "models/regression/columns.h"

INLINE int common_exponent(MOMENTS(m), long from, long to, __local real *scratch) {
    real top = NO_EXPONENT;
    FOR_SHARE(j, from, to) top = fmax(top, EXPONENT(m, j));
    return group_max(top, scratch);
}

// [C | Xᵀy] in the common units, with zeros for constant features. A group for each column.
KERNEL void common_equations(flag centred, COLUMNS, MATRIX(real, equations)) {
    __local real scratch[GROUP];
    long j = GROUP_ID, features = ROWS(equations);
    int of_x = common_exponent(PASS_MOMENTS(m), 0, features, scratch);
    int of_y = common_exponent(PASS_MOMENTS(m), features, COLUMN_COUNT(m), scratch);
    FOR_SHARE(i, 0, features) {
        int exponent = (int)(EXPONENT(m, i) + EXPONENT(m, j)) - of_x - (j < features ? of_x : of_y);
        AT(equations, i, j) = UNIT(i) > 0 && UNIT(j) > 0
            ? ldexp(cross_product(PASS_MOMENTS(m), i, j, centred).x, exponent) : 0;
    }
}

/// A penalty's generalised cross-validation score, n·RSS / (n - df)² summed over the targets.
typedef struct { real in_common_units, in_data_units; } Score;

// `projections` is Vᵀ·Xᵀy. Penalty a's columns of `shrunk` get its coefficients along the eigenvectors. A group for each
// penalty.
KERNEL void shrink(flag centred, flag weights_are_counts, MOMENTS(m), MATRIX(const real, alphas),
                   MATRIX(const real, values), MATRIX(const real, projections), MATRIX(real, shrunk),
                   MATRIX(real, scores)) {
    __local real scratch[GROUP];
    long a = GROUP_ID, features = LENGTH(values), targets = COLS(projections);
    int of_x = common_exponent(PASS_MOMENTS(m), 0, features, scratch);
    int of_y = common_exponent(PASS_MOMENTS(m), features, COLUMN_COUNT(m), scratch);
    real alpha = ldexp(ITEM(alphas, a), -2 * of_x), noise = ROUNDING_MARGIN * EPSILON * ITEM(values, features - 1);
    real df = 0, squares = 0;
    FOR_SHARE(i, 0, features) {
        real value = ITEM(values, i) > noise ? ITEM(values, i) : 0;
        real inverse = value + alpha > noise ? 1 / (value + alpha) : 0;
        df += value * inverse;
        for (long k = 0; k < targets; k++) {
            real along = AT(projections, i, k) * inverse;
            AT(shrunk, i, a * targets + k) = ldexp(along, of_y - of_x);
            squares -= along * AT(projections, i, k) * (2 - value * inverse);
        }
    }
    FOR_SHARE(j, features, COLUMN_COUNT(m))
        squares += ldexp(cross_product(PASS_MOMENTS(m), j, j, centred).x, 2 * ((int)EXPONENT(m, j) - of_y));
    real rows = weights_are_counts ? WEIGHT(m).x : ROW_COUNT(m), left = rows - centred - group_sum(df, scratch);
    squares = fmax(group_sum(squares, scratch), (real)0);
    real common = left > 0 ? rows * squares / square(left) : INFINITY;
    Score score = {common, ldexp(common, 2 * of_y)};
    if (LOCAL_ID == 0) RECORD(Score, scores, a) = score;
}
