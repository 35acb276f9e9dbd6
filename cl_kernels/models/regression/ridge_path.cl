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

/// How a penalty fares.
typedef struct {
    /// The root of its generalised cross-validation score, n·RSS / (n - df)² summed over the targets.
    real root;
    /// n, and by how much that exceeds the rows.
    real count, repeats;
    /// 0 if eigenvalues that are lost in the common units could matter beside it.
    real is_resolved;
} Score;

// The least-squares fit: its rank, the smallest eigenvalue that it keeps, and the squares that it leaves.
typedef struct { real rank, lowest, squares; } Unpenalised;

// The eigenvalues ascend. Those from `first` on are kept, if they are above the `noise`.
INLINE Unpenalised unpenalised_fit(bool centred, MOMENTS(m), MATRIX(const real, values),
                                   MATRIX(const real, projections), long first, real noise, int of_y,
                                   __local real *scratch) {
    real rank = 0, lowest = LARGEST, squares = 0;
    FOR_SHARE(i, first, LENGTH(values)) {
        if (!(ITEM(values, i) > noise)) continue;
        rank += 1;
        lowest = fmin(lowest, ITEM(values, i));
        for (long k = 0; k < COLS(projections); k++) squares -= square(AT(projections, i, k)) / ITEM(values, i);
    }
    FOR_SHARE(j, LENGTH(values), COLUMN_COUNT(m))
        squares += ldexp(cross_product(PASS_MOMENTS(m), j, j, centred).x, 2 * ((int)EXPONENT(m, j) - of_y));
    Unpenalised fit = {group_sum(rank, scratch), -group_max(-lowest, scratch), group_sum(squares, scratch)};
    fit.squares = fit.rank < ROW_COUNT(m) - centred ? fmax(fit.squares, (real)0) : 0;
    return fit;
}

// `projections` is Vᵀ·Xᵀy. Penalty a's columns of `shrunk` get its coefficients along the eigenvectors. A group for
// each penalty.
//
// Both RSS and n - df are what least squares leaves plus what the penalty gives up, α/(λ + α) of each direction. So
// neither cancels when wide data is fitted almost exactly.
KERNEL void shrink(flag centred, flag weights_are_counts, COLUMNS, MATRIX(const real, alphas),
                   MATRIX(const real, values), MATRIX(const real, projections), MATRIX(real, shrunk),
                   MATRIX(real, scores)) {
    __local real scratch[GROUP];
    long a = GROUP_ID, features = LENGTH(values), targets = COLS(projections), most = ROW_COUNT(m) - centred;
    int of_x = common_exponent(PASS_MOMENTS(m), 0, features, scratch);
    int of_y = common_exponent(PASS_MOMENTS(m), features, COLUMN_COUNT(m), scratch);
    real given = ITEM(alphas, a), alpha = fmin(ldexp(given, -2 * of_x), LARGEST / 4);
    real noise = ROUNDING_MARGIN * EPSILON * ITEM(values, features - 1), sure = noise / cbrt(EPSILON);
    long first = clamp(features - most, 0L, features);
    Unpenalised fit =
        unpenalised_fit(centred, PASS_MOMENTS(m), PASS(values), PASS(projections), first, noise, of_y, scratch);

    // The shares given up are summed relative to the largest, which may be too small to square.
    real df = 0, squares = 0, varying = 0;
    FOR_SHARE(i, 0, features) {
        real value = i >= first && ITEM(values, i) > noise ? ITEM(values, i) : 0;
        real share = value > 0 ? (fit.lowest + alpha) / (value + alpha) : 0;
        df += share;
        varying += UNIT(i) > 0;
        for (long k = 0; k < targets; k++) {
            real along = i >= first && value + alpha > noise ? AT(projections, i, k) : 0;
            if (value > 0) squares += square(along * share) / value;
            AT(shrunk, i, a * targets + k) = along == 0 ? 0
                : alpha < value ? ldexp(along / (value + alpha), of_y - of_x)
                : ldexp(along / (1 + value / alpha) / ldexp(given, -ilogb(given)), of_y + of_x - ilogb(given));
        }
    }
    real count = weights_are_counts ? WEIGHT(m).x : ROW_COUNT(m), spare = count - centred - fit.rank;
    real largest = spare == 0 && fit.squares == 0 && given > 0 ? 1 : alpha / (fit.lowest + alpha);
    real left = spare + largest * group_sum(df, scratch);
    real root = sqrt(count * (fit.squares + square(largest) * group_sum(squares, scratch))) / left;
    bool keeps_all = fit.rank >= fmin(group_sum(varying, scratch), (real)most) && fit.lowest > sure;
    Score score = {left > 0 ? ldexp(root, of_y) : INFINITY, count, count - ROW_COUNT(m), keeps_all || alpha > sure};
    if (LOCAL_ID == 0) RECORD(Score, scores, a) = score;
}
