// The layout of the moments. Column j is held in units of 2^EXPONENT(j), in which it is at most about 1.
#include "include/pair.h"

#define MOMENTS_(access, m) \
    MATRIX(access real, m##_scatter), MATRIX(access real, m##_columns), MATRIX(access long, m##_counts)
#define MOMENTS(m) MOMENTS_(const, m)
#define NEW_MOMENTS(m) MOMENTS_(, m)
#define PASS_MOMENTS(m) PASS(m##_scatter), PASS(m##_columns), PASS(m##_counts)

#define COLUMN_COUNT(m) COLS(m##_scatter)
// The sum of (z_i - mean_i)·(z_j - mean_j), in both triangles.
#define SCATTER(m, i, j) PAIR_AT(m##_scatter, i, j)

/// What the moments hold for one column. After the last comes one more, for the weights.
typedef struct {
    pair mean;
    real exponent;
    /// A bound on the rounding error of the column's sum of squares.
    real rounding;
} ColumnMoments;

#define MEAN(m, j) RECORD(ColumnMoments, m##_columns, j).mean
#define EXPONENT(m, j) RECORD(ColumnMoments, m##_columns, j).exponent
#define ROUNDING(m, j) RECORD(ColumnMoments, m##_columns, j).rounding
#define WEIGHT(m) MEAN(m, COLUMN_COUNT(m))
// The least and the greatest weight above zero, or 0 if it is not known.
#define LIGHTEST(m) EXPONENT(m, COLUMN_COUNT(m))
#define HEAVIEST(m) ROUNDING(m, COLUMN_COUNT(m))

/// The places among the counts: the rows with weight, and where the first NaN, infinity or bad weight was met. The
/// weights count as one more column, and the row is -1 if there was no fault.
enum { ROWS_PLACE, FAULT_ROW_PLACE, FAULT_COLUMN_PLACE, COUNT_PLACES };
#define ROW_COUNT(m) ITEM(m##_counts, ROWS_PLACE)
#define FAULT_ROW(m) ITEM(m##_counts, FAULT_ROW_PLACE)
#define FAULT_COLUMN(m) ITEM(m##_counts, FAULT_COLUMN_PLACE)

/// A column's bound on rounding, over the error to expect.
#define ROUNDING_MARGIN 8

/// The exponent of a column of zeros: below any other, so that it never decides the units of a merge.
#define NO_EXPONENT (-4096)

// The sum of z_i·z_j, about the means or about zero.
INLINE pair cross_product(MOMENTS(m), long i, long j, bool centred) {
    if (centred) return SCATTER(m, i, j);
    return pair_add(SCATTER(m, i, j), pair_multiply(WEIGHT(m), pair_multiply(MEAN(m, i), MEAN(m, j))));
}

// The weight of all but the heaviest row. Where that is lost in the rounding of the sum, this is too little.
INLINE real lighter_weight(MOMENTS(m)) {
    return fmax(WEIGHT(m).x * (1 - 4 * EPSILON) - HEAVIEST(m), (ROW_COUNT(m) - 1) * LIGHTEST(m));
}
