// The roots of each merge's secular equation f(x) = 1/rho + Σ z_i² / (pole_i - x), one above each pole. A work-item
// finds one, as an offset from the nearer pole, so that its distance from every pole is known to full relative
// accuracy.
#include "lapack/eigen/tree.h"

// Rational steps usually settle in three or four. After this many, every other step halves the bracket, and enough
// follow to close it from any start.
#define TRUSTED_STEPS 12
#define MAX_STEPS (TRUSTED_STEPS + 2 * (MANTISSA_BITS + 12))

// The sum of the terms of poles from..to, and its derivative, at `offset` from `origin`.
INLINE real2 sum_terms(MATRIX(const real, reals), long from, long to, real origin, real offset) {
    real2 sums = 0;
    for (long i = from; i < to; i++) {
        real ratio = Z(i) / ((POLE(i) - origin) - offset);
        sums += (real2)(Z(i), ratio) * ratio;
    }
    return sums;
}

// The root of the model c - a/x + b/(gap - x) that has f's value and slope at x. The poles on the origin's side give
// the slope `near`, and those on the other side, which start `gap` away, the slope `far`.
INLINE real model_root(real x, real f, real near, real far, real gap) {
    real a = near * x * x, b = far * square(gap - x), c = f + near * x - far * (gap - x);
    if (far == 0) return a / c;
    real linear = c * gap + a + b, root = sqrt(fabs(square(linear) - 4 * a * gap * c));
    return linear > 0 ? 2 * a * gap / (linear + root) : (linear - root) / (2 * c);
}

KERNEL void solve_secular(int level, MATRIX(const real, couplings), MATRIX(real, reals), MATRIX(long, links),
                          MATRIX(real, values)) {
    long j = GLOBAL_ID;
    if (j >= LENGTH(values)) return;
    Block block = block_holding(j, level, LENGTH(values));
    long start = block.start, end = SURVIVORS_END(block);
    if (j >= end) {
        ITEM(values, j) = POLE(j);
        return;
    }
    // ‖z‖² is 2, so the last root is within 2·rho of its pole; 3 leaves room for rounding.
    real rho = fabs(coupling_of(block, PASS(couplings))), gap = j + 1 < end ? POLE(j + 1) - POLE(j) : 6 * rho;
    bool upper = j + 1 < end && 1 / rho + sum_terms(PASS(reals), start, end, POLE(j), gap / 2).x < 0;
    real origin = POLE(j + upper), side = upper ? -1 : 1;

    // The bracket is on the offset's magnitude. Deflation keeps that above about ε³.
    real low = square(EPSILON * EPSILON), high = gap / 2, x = high;
    for (int step = 0; step < MAX_STEPS; step++) {
        real2 below = sum_terms(PASS(reals), start, j + 1, origin, side * x);
        real2 above = sum_terms(PASS(reals), j + 1, end, origin, side * x);
        real f = 1 / rho + below.x + above.x;
        if (fabs(f) <= EPSILON * (1 / rho - below.x + above.x)) break;
        if (side * f > 0) high = x;
        else low = x;

        real next = side * model_root(side * x, f, upper ? above.y : below.y, upper ? below.y : above.y, side * gap);
        if (fabs(next - x) <= EPSILON * x) break;
        if (!(low < next && next < high) || (step > TRUSTED_STEPS && step % 2))
            next = high > 2 * low ? sqrt(low) * sqrt(high) : (low + high) / 2;
        if (!(low < next && next < high)) break;
        x = next;
    }
    ORIGIN(j) = j + upper;
    OFFSET(j) = side * x;
    ITEM(values, j) = origin + side * x;
}
