// What the kernels around the Gram kernel find out about a batch.
#include "blas/gram/batch.h"

/// The places in `findings`: the first column with NaN or infinity, the number of zero weights, and the first row with
/// a weight that is negative or not finite.
enum { BAD_COLUMN, ZERO_WEIGHTS, BAD_WEIGHT, FINDING_COUNT };
#define FOUND(what) ITEM(findings, what)

// A power of two within the data type's range.
INLINE real datum_scale(int exponent) {
    return ldexp((real)1, clamp(exponent, 2 - DATUM_MAX_EXPONENT, DATUM_MAX_EXPONENT - 2));
}
