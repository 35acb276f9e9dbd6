// The rotations of the one-sided Jacobi method, each of which makes two columns orthogonal.
#include "lapack/number.h"

/// Convergence is quadratic, and takes about ten.
#define MOST_JACOBI_SWEEPS 60

// Pair k of a round, as a round-robin tournament pairs an even number of players. Pair 0 has the last of them.
INLINE int2 pair_of_round(int side, int round, int k) {
    int p = round + k, q = round - k;
    p = k == 0 ? side - 1 : p < side - 1 ? p : p - (side - 1), q = q < 0 ? q + side - 1 : q;
    return (int2)(min(p, q), max(p, q));
}

// With the tangent of half of the angle, a small turn is a small correction.
typedef struct { number sine, half_tangent; } Turn;

INLINE number turned_first(Turn t, number x, number y) { return fma(-t.sine, fma(t.half_tangent, x, y), x); }
INLINE number turned_second(Turn t, number x, number y) { return fma(t.sine, fma(-t.half_tangent, y, x), y); }

// From the columns' squared lengths and their product, each a sum of `terms`. They stay as they are if they are
// orthogonal to within the rounding of that, or if either square is no more than `least`.
INLINE Turn turn_of(number first, number second, number product, int terms, real least) {
    number cotangent = (second - first) / (2 * product), size = fabs(cotangent);
    number root = PICK(size < 1 / EPSILON, sqrt(fma(size, size, (number)1)), size);
    number tangent = copysign(1 / (size + root), cotangent), secant = sqrt(fma(tangent, tangent, (number)1));
    number tolerance = EPSILON * sqrt((real)terms) * sqrt(first) * sqrt(second);
    tangent = PICK(fabs(product) > tolerance && fmin(first, second) > least, tangent, 0);
    secant = PICK(tangent == 0, 1, secant);
    Turn turn = {tangent / secant, tangent / (1 + secant)};
    return turn;
}
