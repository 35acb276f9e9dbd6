// The floating-point type that a program computes in. Needs REAL_BITS: 32 or 64.
#include "include/kernel.h"

#if REAL_BITS == 64
#define REAL double
#define EPSILON DBL_EPSILON
#define SMALLEST_NORMAL DBL_MIN
#define LARGEST DBL_MAX
#define MANTISSA_BITS DBL_MANT_DIG
#define MAX_EXPONENT DBL_MAX_EXP
#else
#define REAL float
#define EPSILON FLT_EPSILON
#define SMALLEST_NORMAL FLT_MIN
#define LARGEST FLT_MAX
#define MANTISSA_BITS FLT_MANT_DIG
#define MAX_EXPONENT FLT_MAX_EXP
#endif

typedef REAL real;
typedef JOIN(REAL, 2) real2;
typedef JOIN(REAL, 4) real4;
typedef JOIN(REAL, 8) real8;

INLINE real square(real x) { return x * x; }

// The power of two that brings `magnitude` into [1, 2), or as near as it can while it and its inverse are normal
// numbers. 1 for zero, infinity and NaN.
INLINE real unit_scale(real magnitude) {
    if (!(magnitude > 0) || isinf(magnitude)) return 1;
    return ldexp((real)1, -clamp(ilogb(magnitude), 2 - MAX_EXPONENT, MAX_EXPONENT - 2));
}
