// What the kernels around the Gram kernel find out about a batch.
#include "blas/gram/batch.h"
#include "include/pair.h"

/// The places in `findings`: the first column with NaN or infinity, the number of zero weights, and the first row with
/// a weight that is negative or not finite.
enum { BAD_COLUMN, ZERO_WEIGHTS, BAD_WEIGHT, FINDING_COUNT };
#define FOUND(what) ITEM(findings, what)

/// Some rows' weights: the sum of their squares, and the least and greatest above zero.
typedef struct { real squares, lightest, heaviest; } WeightFigures;
#define OF_WEIGHTS(part) RECORD(WeightFigures, of_weights, part)

// A power of two within the data type's range.
INLINE real datum_scale(int exponent) {
    return ldexp((real)1, clamp(exponent, 2 - DATUM_MAX_EXPONENT, DATUM_MAX_EXPONENT - 2));
}

/// What a column's sum of squares must be for its frame to have served.
typedef struct {
    /// The least, unless the column is zero. Its inverse is the most.
    real smallest;
    /// The least share that centring may leave. Less is left if the sample missed a few heavy rows.
    real least_share;
} Bounds;

// Whether centring cancels too much of column j. The last row of `totals` holds the column sums and the weight.
INLINE bool cancels(Bounds bounds, MATRIX(const real, totals), long j) {
    long ones = COLS(totals) - 1;
    real squares = PAIR_AT(totals, j, j).x, sum = PAIR_AT(totals, ones, j).x;
    return isfinite(squares) && squares - sum * (sum / PAIR_AT(totals, ones, ones).x) < bounds.least_share * squares;
}

INLINE bool is_out_of_bounds(Bounds bounds, MATRIX(const real, totals), long j) {
    real squares = PAIR_AT(totals, j, j).x;
    bool is_too_small = false;
    for (long i = 0; i < (squares < bounds.smallest ? COLS(totals) : 0); i++)
        is_too_small |= PAIR_AT(totals, max(i, j), min(i, j)).x != 0;
    return is_too_small || !(squares * bounds.smallest <= 1) || cancels(bounds, PASS(totals), j);
}
