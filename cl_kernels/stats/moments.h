// The layout of the moments (src/stats/state.rs). Column j is held in units of 2^EXPONENT(j), in which it is at most
// about 1.
#include "include/pair.h"

#define MOMENTS_(access, m) \
    MATRIX(access real, m##_scatter), MATRIX(access real, m##_columns), MATRIX(access long, m##_counts)
#define MOMENTS(m) MOMENTS_(const, m)
#define NEW_MOMENTS(m) MOMENTS_(, m)
#define PASS_MOMENTS(m) PASS(m##_scatter), PASS(m##_columns), PASS(m##_counts)

#define COLUMN_COUNT(m) COLS(m##_scatter)
// The sum of (z_i - mean_i)·(z_j - mean_j), in both triangles.
#define SCATTER(m, i, j) PAIR_AT(m##_scatter, i, j)
#define MEAN(m, j) PAIR_AT(m##_columns, 0, j)
#define EXPONENT(m, j) AT(m##_columns, 2, j)
// A bound on the rounding error of SCATTER(j, j).
#define ROUNDING(m, j) AT(m##_columns, 3, j)
#define WEIGHT(m) PAIR_AT(m##_columns, 0, COLUMN_COUNT(m))
#define ROW_COUNT(m) ITEM(m##_counts, 0)
// Where the first NaN, infinity or bad weight was met; the weights count as one more column. FAULT_ROW is -1 if none
// was.
#define FAULT_ROW(m) ITEM(m##_counts, 1)
#define FAULT_COLUMN(m) ITEM(m##_counts, 2)

// Mirrors `ROUNDING_MARGIN` in src/stats/gram/mod.rs: ROUNDING over the error to expect.
#define ROUNDING_MARGIN 8

// The exponent of a column of zeros: below any other, so that it never decides the units of a merge.
#define NO_EXPONENT (-4 * MAX_EXPONENT)

// The sum of z_i·z_j, about the means or about zero.
INLINE pair cross_product(MOMENTS(m), long i, long j, bool centred) {
    if (centred) return SCATTER(m, i, j);
    return pair_add(SCATTER(m, i, j), pair_multiply(WEIGHT(m), pair_multiply(MEAN(m, i), MEAN(m, j))));
}
