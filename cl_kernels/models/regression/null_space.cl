// Steps that take a basis of A's null space to a well-conditioned one in the data's own units. A group for each column.
#include "models/regression/columns.h"

KERNEL void gather_columns(MATRIX(const long, indices), MATRIX(const real, from), MATRIX(real, to)) {
    FOR_SHARE(i, 0, ROWS(to)) AT(to, i, GROUP_ID) = AT(from, i, ITEM(indices, GROUP_ID));
}

INLINE real largest_in(MATRIX(const real, a), long j, __local real *scratch) {
    real largest = 0;
    FOR_SHARE(i, 0, ROWS(a)) largest = fmax(largest, fabs(AT(a, i, j)));
    return group_max(largest, scratch);
}

// One step of Gauss-Jordan by columns: clears the row of column c's largest entry in every other column. In the first
// `basis` columns, what cancels to within `tolerance` becomes zero.
KERNEL void eliminate(long c, long basis, real tolerance, MATRIX(real, a)) {
    __local real scratch[GROUP];
    __local long row_scratch[GROUP];
    long j = GROUP_ID, pivot = ROWS(a) - 1;
    real largest = largest_in(PASS(a), c, scratch);
    FOR_SHARE(i, 0, ROWS(a)) if (fabs(AT(a, i, c)) == largest) pivot = min(pivot, i);
    pivot = group_first(pivot, row_scratch);
    real excess = j != c && largest > 0 ? AT(a, pivot, j) : 0;
    sync_global();
    FOR_SHARE(i, 0, excess != 0 ? ROWS(a) : 0) {
        real before = AT(a, i, j), after = fma(-excess, AT(a, i, c) / AT(a, pivot, c), before);
        AT(a, i, j) = j < basis && fabs(after) <= tolerance * fabs(before) ? 0 : after;
    }
}

// Multiplies row i of `a`, scaled coefficients, by the factor that takes them to the data's units, or takes them
// `back`.
KERNEL void change_units(flag back, COLUMNS, MATRIX(real, a)) {
    FOR_SHARE(i, 0, ROWS(a)) {
        real x = AT(a, i, GROUP_ID);
        int exponent = EXPONENT(m, i);
        AT(a, i, GROUP_ID) = UNIT(i) == 0 ? 0 : back ? ldexp(x, exponent) / UNIT(i) : ldexp(x * UNIT(i), -exponent);
    }
}

// Zeroes the entries within `tolerance` of nothing, and takes the rest to the data's units at a largest size near 1.
// Without the zeroing, noise on a column of tiny scale would grow to dominate the vector.
KERNEL void null_to_data_units(real tolerance, COLUMNS, MATRIX(real, a)) {
    __local real scratch[GROUP];
    long j = GROUP_ID;
    real noise = tolerance * largest_in(PASS(a), j, scratch), top = -INFINITY;
    FOR_SHARE(i, 0, ROWS(a)) {
        AT(a, i, j) = fabs(AT(a, i, j)) > noise ? AT(a, i, j) * (UNIT(i) > 0 ? UNIT(i) : 1) : 0;
        if (AT(a, i, j) != 0) top = fmax(top, ilogb(AT(a, i, j)) - EXPONENT(m, i));
    }
    top = group_max(top, scratch);
    FOR_SHARE(i, 0, ROWS(a)) if (AT(a, i, j) != 0) AT(a, i, j) = ldexp(AT(a, i, j), -(int)(top + EXPONENT(m, i)));
}

KERNEL void normalise_columns(MATRIX(real, a)) {
    __local real scratch[GROUP];
    real scale = unit_scale(largest_in(PASS(a), GROUP_ID, scratch));
    FOR_SHARE(i, 0, ROWS(a)) AT(a, i, GROUP_ID) *= scale;
}
