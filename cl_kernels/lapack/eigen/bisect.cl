// The eigenvalues of a tridiagonal matrix of about unit size, by bisection on Sturm counts. A work-item finds one.
#include "include/real.h"

// The number of eigenvalues below x: the negative pivots of T - x·I.
INLINE long count_below(real x, MATRIX(const real, diagonal), MATRIX(const real, couplings)) {
    // Moving a pivot this far from zero changes T by much less than its rounding.
    const real smallest_pivot = EPSILON * EPSILON;
    long count = 0;
    real carried = 0;
    for (long i = 0; i < LENGTH(diagonal); i++) {
        real pivot = (ITEM(diagonal, i) - x) - carried;
        if (fabs(pivot) < smallest_pivot) pivot = pivot < 0 ? -smallest_pivot : smallest_pivot;
        count += pivot < 0;
        carried = square(ITEM(couplings, i)) / pivot;
    }
    return count;
}

KERNEL void bisect(MATRIX(const real, diagonal), MATRIX(const real, couplings), MATRIX(real, values)) {
    if (GLOBAL_ID >= LENGTH(values)) return;
    real bound = 0, above = 0;
    for (long i = 0; i < LENGTH(diagonal); i++) {
        bound = fmax(bound, above + fabs(ITEM(diagonal, i)) + fabs(ITEM(couplings, i)));
        above = fabs(ITEM(couplings, i));
    }
    // Gershgorin's bound, raised to a power of two so that a diagonal matrix's short numbers are met exactly. Every
    // work-item halves the same interval, so the values come out in order.
    real high = bound > 0 ? 4 / unit_scale(bound) : 0, low = -high;
    for (int step = 0; step < MANTISSA_BITS + 6; step++) {
        real middle = (low + high) / 2;
        if (count_below(middle, PASS(diagonal), PASS(couplings)) > GLOBAL_ID) high = middle;
        else low = middle;
    }
    ITEM(values, GLOBAL_ID) = low;
}
