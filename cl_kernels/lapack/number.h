// The type that the shared steps of factorisations compute in: `real`, unless NUMBER names a vector of them.
#include "include/real.h"

#ifndef NUMBER
#define NUMBER real
#endif
typedef NUMBER number;

// A choice that is made lane by lane.
#define PICK(condition, a, b) ((condition) ? (number)(a) : (number)(b))

// The magnitude, with NaN as infinity, so that comparisons do not lose it.
INLINE number size_of(number x) { return PICK(fabs(x) <= LARGEST, fabs(x), INFINITY); }

// What many numbers are to be divided by. It is scaled so that it and its inverse are normal numbers.
typedef struct { number scale, value, inverse; } Divisor;

// From the inverse that `divisor_of` gave.
INLINE Divisor divisor_with(number d, number inverse) {
    number scale = PICK(fabs(d) < SMALLEST_NORMAL, 1 / EPSILON, PICK(fabs(d) > 1 / SMALLEST_NORMAL, EPSILON, 1));
    Divisor divisor = {scale, d * scale, inverse};
    return divisor;
}

INLINE Divisor divisor_of(number d) { return divisor_with(d, 1 / divisor_with(d, 0).value); }

// The correction makes it as accurate as a division, so that x / x is 1 and equal rows cancel exactly.
INLINE number divided(number x, Divisor d) {
    number scaled = x * d.scale, rough = scaled * d.inverse;
    return fma(fma(-rough, d.value, scaled), d.inverse, rough);
}
