// The eigenvalues of a tridiagonal matrix of about unit size, by bisection on Sturm counts.
#include "include/real.h"

/// The values that a CPU's work-item finds side by side. Each count is one long chain of divisions, which alone would
/// leave its core waiting.
#define SOUGHT_ON_CPU 16
#if GROUP == 1
#define SOUGHT SOUGHT_ON_CPU
typedef JOIN(REAL, SOUGHT) Sought;
#else
#define SOUGHT 1
typedef real Sought;
#endif

// The number of eigenvalues below x: the negative pivots of T - x·I.
INLINE Sought count_below(Sought x, MATRIX(const real, diagonal), MATRIX(const real, couplings)) {
    // Moving a pivot this far from zero changes T by much less than its rounding.
    const Sought smallest_pivot = EPSILON * EPSILON, zero = 0;
    Sought count = 0, carried = 0;
    for (long i = 0; i < LENGTH(diagonal); i++) {
        Sought pivot = (ITEM(diagonal, i) - x) - carried;
        pivot = fabs(pivot) < smallest_pivot ? (pivot < zero ? -smallest_pivot : smallest_pivot) : pivot;
        count = pivot < zero ? count + 1 : count;
        carried = square(ITEM(couplings, i)) / pivot;
    }
    return count;
}

KERNEL void bisect(MATRIX(const real, diagonal), MATRIX(const real, couplings), MATRIX(real, values)) {
    long first = GLOBAL_ID * SOUGHT;
    if (first >= LENGTH(values)) return;
    real bound = 0, above = 0;
    for (long i = 0; i < LENGTH(diagonal); i++) {
        bound = fmax(bound, above + fabs(ITEM(diagonal, i)) + fabs(ITEM(couplings, i)));
        above = fabs(ITEM(couplings, i));
    }
    union { Sought all; real at[SOUGHT]; } ranks, found;
    for (int e = 0; e < SOUGHT; e++) ranks.at[e] = first + e;
    // Gershgorin's bound, raised to a power of two so that a diagonal matrix's short numbers are met exactly. Every
    // search halves the same interval, so the values come out in order.
    Sought high = bound > 0 ? 4 / unit_scale(bound) : 0, low = -high;
    for (int step = 0; step < MANTISSA_BITS + 6; step++) {
        Sought middle = (low + high) / 2, count = count_below(middle, PASS(diagonal), PASS(couplings));
        high = count > ranks.all ? middle : high;
        low = count > ranks.all ? low : middle;
    }
    found.all = low;
    for (int e = 0; e < SOUGHT && first + e < LENGTH(values); e++) ITEM(values, first + e) = found.at[e];
}
