// Numbers that describe each member of a stack. A table has a row for each member.
#include "include/stack.h"

// Brings x into [1, 2) in magnitude, if it is finite and not zero, and adds what that takes to `exponent`.
INLINE real fraction_of(real x, int *exponent) {
    int own = x != 0 && isfinite(x) ? ilogb(x) : 0;
    *exponent += own;
    return ldexp(x, -own);
}

// det A = sign·exp(logarithm), from the factors. An output that is empty is left out. A work-item for each member.
KERNEL void determinants(MATRICES(const, lu), MATRIX(const int, pivots), MATRIX(real, whole), MATRIX(real, signs),
                         MATRIX(real, logarithms)) {
    long k = GLOBAL_ID;
    if (k >= lu_members.count) return;
    // The exponent is kept apart, so that no partial product leaves the range.
    real fraction = 1;
    int exponent = 0;
    for (long i = 0; i < lu_members.rows; i++) {
        real pivot = fraction_of(MEMBER(lu, k, i, i), &exponent);
        fraction = fraction_of(fraction * (AT(pivots, k, i) == i ? pivot : -pivot), &exponent);
    }
    if (LENGTH(whole) > 0) ITEM(whole, k) = fraction == 0 ? 0 : ldexp(fraction, exponent);
    if (LENGTH(signs) == 0) return;
    int near = clamp(exponent, -64, 64);
    ITEM(signs, k) = fraction > 0 ? 1 : fraction < 0 ? -1 : fabs(fraction);
    ITEM(logarithms, k) = fma((real)(exponent - near), log((real)2), log(ldexp(fabs(fraction), near)));
}

/// What is taken of a column's magnitudes.
ENUM(Gauge) { GAUGE_SUM, GAUGE_LARGEST, GAUGE_SMALLEST, GAUGE_LENGTH };

// A work-item for each column of each member.
KERNEL void measure_columns(Gauge gauge, MATRICES(const, a), MATRIX(real, table)) {
    long k = GLOBAL_ID / a_members.cols, j = GLOBAL_ID % a_members.cols;
    if (k >= a_members.count) return;
    real sum = 0, largest = 0, smallest = a_members.rows > 0 ? INFINITY : 0, squares = 0;
    for (long i = 0; i < a_members.rows; i++) {
        real size = fabs(MEMBER(a, k, i, j));
        sum += size, largest = fmax(largest, size), smallest = fmin(smallest, size);
    }
    real scale = unit_scale(largest);
    for (long i = 0; i < (gauge == GAUGE_LENGTH ? a_members.rows : 0); i++)
        squares += square(MEMBER(a, k, i, j) * scale);
    AT(table, k, j) = gauge == GAUGE_SUM || isnan(sum) ? sum
        : gauge == GAUGE_LARGEST ? largest : gauge == GAUGE_SMALLEST ? smallest : sqrt(squares) / scale;
}

// Condition numbers from the norms of matrices and of their inverses, or of the inverses' reciprocals. That of a
// singular matrix is infinite.
KERNEL void conditions(flag reciprocal, MATRIX(const real, norms), MATRIX(const real, inverses), MATRIX(real, out)) {
    long k = GLOBAL_ID;
    if (k >= LENGTH(out)) return;
    real condition = reciprocal ? ITEM(norms, k) / ITEM(inverses, k) : ITEM(norms, k) * ITEM(inverses, k);
    ITEM(out, k) = isnan(condition) && !isnan(ITEM(norms, k)) ? INFINITY : condition;
}

// The descending singular `values` that are above both cutoffs. A work-item for each member.
KERNEL void count_values(MATRIX(const real, values), MATRIX(const real, absolute), MATRIX(const real, relative),
                         MATRIX(int, ranks)) {
    long k = GLOBAL_ID;
    if (k >= LENGTH(ranks)) return;
    int rank = 0;
    for (long j = 0; j < COLS(values); j++)
        rank += AT(values, k, j) > ITEM(absolute, k) && AT(values, k, j) > ITEM(relative, k) * AT(values, k, 0);
    ITEM(ranks, k) = rank;
}

// Divides each row by its singular value, or zeroes it if that is not above the cutoff. A work-item for each element.
KERNEL void divide_by_values(MATRIX(const real, values), MATRIX(const real, relative), MATRICES(, y)) {
    long line = GLOBAL_ID / y_members.cols, j = GLOBAL_ID % y_members.cols;
    long k = line / y_members.rows, i = line % y_members.rows;
    if (k >= y_members.count) return;
    real value = AT(values, k, i);
    MEMBER(y, k, i, j) = value == 0 || value <= ITEM(relative, k) * AT(values, k, 0) ? 0 : MEMBER(y, k, i, j) / value;
}
