// Numbers held as the unevaluated sum of two reals, x + y, which doubles the precision. Include this first: the
// error-free steps break if the compiler fuses a product into a sum on its own.
#pragma OPENCL FP_CONTRACT OFF
#include "include/real.h"

typedef real2 pair;

// A matrix of pairs is a column-major matrix of reals with twice the rows.
#define PAIR_AT(a, i, j) (*(__global pair *)&AT(a, 2 * (i), j))

INLINE pair pair_of(real x) { return (pair)(x, 0); }

// Exact (Knuth).
INLINE pair two_sum(real a, real b) {
    real sum = a + b, from_b = sum - a;
    return (pair)(sum, (a - (sum - from_b)) + (b - from_b));
}

// Exact.
INLINE pair two_product(real a, real b) {
    real product = a * b;
    return (pair)(product, fma(a, b, -product));
}

INLINE pair pair_add(pair a, pair b) {
    pair sum = two_sum(a.x, b.x);
    return two_sum(sum.x, sum.y + (a.y + b.y));
}

INLINE pair pair_multiply(pair a, pair b) {
    pair product = two_product(a.x, b.x);
    return two_sum(product.x, product.y + fma(a.x, b.y, a.y * b.x));
}

INLINE pair pair_divide(pair a, pair b) {
    real first = a.x / b.x;
    return two_sum(first, pair_add(a, -pair_multiply(pair_of(first), b)).x / b.x);
}

INLINE pair pair_ldexp(pair a, int exponent) { return (pair)(ldexp(a.x, exponent), ldexp(a.y, exponent)); }
