// The roots of each merge's secular equation f(x) = 1/rho + Σ z_i² / (pole_i - x), one above each pole. A group
// finds one, as an offset from the nearer pole, so that its distance from every pole is known to full relative
// accuracy.
#include "lapack/eigen/tree.h"

// Rational steps usually settle in three or four. After this many, every other step halves the bracket, and enough
// follow to close it from any start.
#define TRUSTED_STEPS 12
#define MAX_STEPS (TRUSTED_STEPS + 2 * (MANTISSA_BITS + 12))

INLINE real4 plus_all(real4 a, real4 b) { return a + b; }
DEFINE_GROUP_FOLD(group_sums, real4, plus_all)

// The sum of the terms of poles start..=j and its derivative, and those of poles j + 1..end, at `offset` from `origin`.
INLINE real4 sum_terms(MATRIX(const real, reals), long start, long j, long end, real origin, real offset,
                       __local real4 *scratch) {
    real4 sums = 0;
    FOR_SHARE(i, start, end) {
        real ratio = Z(i) / ((POLE(i) - origin) - offset);
        real2 term = (real2)(Z(i), ratio) * ratio;
        sums += i <= j ? (real4)(term.x, term.y, 0, 0) : (real4)(0, 0, term.x, term.y);
    }
    return group_sums(sums, scratch);
}

// The root of the model c - a/x + b/(gap - x) that has f's value and slope at x. The poles on the origin's side give
// the slope `near`, and those on the other side, which start `gap` away, the slope `far`.
INLINE real model_root(real x, real f, real near, real far, real gap) {
    real a = near * x * x, b = far * square(gap - x), c = f + near * x - far * (gap - x);
    if (far == 0) return a / c;
    real linear = c * gap + a + b, root = sqrt(fabs(square(linear) - 4 * a * gap * c));
    return linear > 0 ? 2 * a * gap / (linear + root) : (linear - root) / (2 * c);
}

// A search for a root's distance x from `origin`, on the `side` of it that is ±1, between `low` and `high`.
typedef struct { real origin, side, low, high, x; } Search;

// Moves on from the terms' sums at x. False if x is as good as can be.
INLINE bool improve(Search *s, real4 sums, real inverse_rho, real gap, int step) {
    real2 below = (real2)(sums.x, sums.y), above = (real2)(sums.z, sums.w);
    real f = inverse_rho + below.x + above.x;
    if (fabs(f) <= EPSILON * (inverse_rho - below.x + above.x)) return false;
    if (s->side * f > 0) s->high = s->x;
    else s->low = s->x;

    bool upper = s->side < 0;
    real next = s->side * model_root(s->side * s->x, f, upper ? above.y : below.y, upper ? below.y : above.y,
                                     s->side * gap);
    if (fabs(next - s->x) <= EPSILON * s->x) return false;
    if (!(s->low < next && next < s->high) || (step > TRUSTED_STEPS && step % 2))
        next = s->high > 2 * s->low ? sqrt(s->low) * sqrt(s->high) : (s->low + s->high) / 2;
    if (!(s->low < next && next < s->high)) return false;
    s->x = next;
    return true;
}

KERNEL void solve_secular(int level, MATRIX(const real, couplings), MATRIX(real, reals), MATRIX(const long, links),
                          MATRIX(real, values)) {
    __local real4 scratch[GROUP];
    long j = GROUP_ID;
    Block block = block_holding(j, level, LENGTH(values));
    long end = SURVIVORS_END(block);
    // ‖z‖² is 2, so the last root is within 2·rho of its pole; 3 leaves room for rounding.
    real rho = fabs(coupling_of(block, PASS(couplings))), gap = j + 1 < end ? POLE(j + 1) - POLE(j) : 6 * rho;

    // Deflation keeps the distance above about ε³. The first step is from the middle of the gap, and shows which pole
    // is nearer.
    Search s = {POLE(j), 1, square(EPSILON * EPSILON), gap / 2, gap / 2};
    bool searching = j < end;
    for (int step = 0; searching; step++) {
        real4 sums = sum_terms(PASS(reals), block.start, j, end, s.origin, s.side * s.x, scratch);
        if (step == 0 && j + 1 < end && 1 / rho + sums.s0 + sums.s2 < 0) s.origin = POLE(j + 1), s.side = -1;
        searching = improve(&s, sums, 1 / rho, gap, step) && step < MAX_STEPS;
    }
    if (LOCAL_ID > 0) return;
    ORIGIN(j) = s.origin;
    OFFSET(j) = j < end ? s.side * s.x : 0;
    ITEM(values, j) = s.origin + OFFSET(j);
}
