// Steps that take a basis of A's null space to a well-conditioned one in the data's own units. A group for each column.
#include "models/regression/spectrum.cl"

// Writes the directions that are dropped, and then the others' columns of Rᵀ in the data's units, where
// R is the root of the scaled pseudo-inverse. Those ride beside the basis.
KERNEL void gather_basis(long nullity, COLUMNS, MATRIX(const real, vectors), MATRIX(const real, measures),
                         MATRIX(real, a)) {
    long own = GROUP_ID, before = 0;
    for (long other = 0; other < own; other++) before += isinf(MEASURE(other).divisor);
    real divisor = MEASURE(own).divisor;
    FOR_SHARE(i, 0, ROWS(a)) {
        real entry = AT(vectors, i, own);
        if (isinf(divisor)) AT(a, i, before) = entry;
        else AT(a, i, nullity + own - before) = ldexp(entry / divisor * UNIT(i), -(int)EXPONENT(m, i));
    }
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

/// What a vector of the basis shows, in the scaled units and relative to its largest entry.
typedef struct {
    /// Not 0 if the varying features' means are not zero along it, beyond what its error and their rounding explain.
    real moves_intercept;
    /// The largest entry that was zeroed, and the largest product with a target. Both are only rounding if the features
    /// depend on each other exactly.
    real cleared, target_product;
    /// The largest that was zeroed in the data's units, relative to the largest unit.
    real cleared_in_units;
    /// By how much an error in its entries grows in the data's units.
    real gain;
} NullFigures;

// Zeroes the entries within `tolerance` of nothing, and takes the rest to the data's units at a largest size near 1.
// Without the zeroing, noise on a column of tiny scale would grow to dominate the vector.
KERNEL void null_to_data_units(real tolerance, COLUMNS, MATRIX(const real, sides), MATRIX(real, a),
                               MATRIX(real, figures)) {
    __local real scratch[GROUP];
    __local real2 pair_scratch[GROUP];
    long j = GROUP_ID;
    real largest = largest_in(PASS(a), j, scratch), noise = tolerance * largest, cleared = 0, most = 0;
    real top = -INFINITY, top_unit = -INFINITY;
    for (long k = 0; k < COLUMN_COUNT(m) - ROWS(a); k++) {
        real product = 0;
        FOR_SHARE(i, 0, ROWS(a)) product += AT(a, i, j) * AT(sides, i, k);
        most = fmax(most, fabs(group_sum(product, scratch)));
    }
    int widest = largest_unit(PASS_COLUMNS, ROWS(a), scratch);
    real in_units = 0;
    real2 at_means = 0;
    FOR_SHARE(i, 0, ROWS(a)) {
        real entry = fabs(AT(a, i, j)) > noise ? AT(a, i, j) : 0, mean = MEAN(m, i).x * UNIT(i);
        real spread = rsqrt(WEIGHT(m).x), rounding = (sqrt(DATA_NOISE(i)) + EPSILON) * spread + EPSILON * fabs(mean);
        at_means += (real2)(entry * mean, entry == 0 ? 0 : noise * (fabs(mean) + spread) + 16 * fabs(entry) * rounding);
        cleared = fmax(cleared, fabs(AT(a, i, j) - entry));
        in_units = fmax(in_units, both_squares((AT(a, i, j) - entry) / largest, PASS_COLUMNS, i, widest).y);
        AT(a, i, j) = entry * (UNIT(i) > 0 ? UNIT(i) : 1);
        if (AT(a, i, j) == 0) continue;
        top = fmax(top, ilogb(AT(a, i, j)) - EXPONENT(m, i));
        top_unit = fmax(top_unit, ilogb(largest * (UNIT(i) > 0 ? UNIT(i) : 1)) - EXPONENT(m, i));
    }
    at_means = group_plain_sum(at_means, pair_scratch);
    top = group_max(top, scratch);
    cleared = group_max(cleared, scratch);
    in_units = sqrt(group_max(in_units, scratch));
    real gain = ldexp((real)1, (int)(group_max(top_unit, scratch) - top));
    NullFigures own = {fabs(at_means.x) > at_means.y, cleared / largest, most / largest, in_units, gain};
    if (LOCAL_ID == 0) RECORD(NullFigures, figures, j) = own;
    FOR_SHARE(i, 0, ROWS(a)) if (AT(a, i, j) != 0) AT(a, i, j) = ldexp(AT(a, i, j), -(int)(top + EXPONENT(m, i)));
}

// One step of modified Gram-Schmidt: takes basis column `step % basis` out of the later columns. A second round, over
// the riders alone, removes what the first one's rounding left.
KERNEL void orthogonalise(long step, long basis, MATRIX(real, a)) {
    __local real scratch[GROUP];
    __local real2 pair_scratch[GROUP];
    long c = step % basis, j = COLS(a) - 1 - GROUP_ID;
    real scale = unit_scale(largest_in(PASS(a), c, scratch));
    real2 sums = 0;
    FOR_SHARE(i, 0, ROWS(a)) sums += AT(a, i, c) * scale * (real2)(AT(a, i, j), AT(a, i, c) * scale);
    sums = group_plain_sum(sums, pair_scratch);
    FOR_SHARE(i, 0, j > c && sums.x != 0 ? ROWS(a) : 0) AT(a, i, j) -= sums.x / sums.y * (AT(a, i, c) * scale);
}

// Takes the `riders` back to the scaled units, as the leading rows of R. The rest are zero.
KERNEL void scatter_root(COLUMNS, MATRIX(const real, riders), MATRIX(real, root)) {
    FOR_SHARE(i, 0, COLS(root)) {
        bool is_zero = GROUP_ID >= COLS(riders) || UNIT(i) == 0;
        AT(root, GROUP_ID, i) = is_zero ? 0 : ldexp(AT(riders, i, GROUP_ID), (int)EXPONENT(m, i)) / UNIT(i);
    }
}
