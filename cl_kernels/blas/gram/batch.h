// A batch of data, and the frame that it is summed in. Needs DATA_BITS and WIDE_BITS: the widths of the data, and of
// the frame and the totals.
//
// The kernels see the columns Z = [x | y | 1], each as z = value·SCALE - SHIFT. SCALE is a power of two that brings the
// column near 1, and SHIFT lies near its middle, so that no square overflows and centring later cancels little.
#include "include/real.h"

#if DATA_BITS == 64
#define DATUM double
#define DATUM_MAX_EXPONENT DBL_MAX_EXP
#else
#define DATUM float
#define DATUM_MAX_EXPONENT FLT_MAX_EXP
#endif
#if WIDE_BITS == 64
#define WIDE double
#else
#define WIDE float
#endif
typedef DATUM datum;
typedef WIDE wide;

/// Rows that kernels can read. `weights` has no rows if there are none.
#define BATCH MATRIX(const datum, x), MATRIX(const datum, y), MATRIX(const datum, weights)
#define PASS_BATCH PASS(x), PASS(y), PASS(weights)
#define WEIGHT_AT(i) (LENGTH(weights) == 0 ? 1 : ITEM(weights, i))
// The number of columns before the ones.
#define VARIABLES (COLS(x) + COLS(y))

#define SCALE(j) AT(frame, j, 0)
#define SHIFT(j) AT(frame, j, 1)

typedef struct { const __global datum *start; long step; } Column;

INLINE Column column_of(BATCH, long j) {
    Column of_x = {&AT(x, 0, j), ROW_STRIDE(x)}, of_y = {&AT(y, 0, j - COLS(x)), ROW_STRIDE(y)};
    return j < COLS(x) ? of_x : of_y;
}
