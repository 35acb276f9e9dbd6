// What the variants of `reduce` share. It is one stage of a reduction down the columns of a: out(s, j) is the fold of
// the terms of segment s of column j. A group owns one segment of `across` columns.
//
// A term is a function of (a(i, j) - centre)·factor. The column `centres` gives each row's centre, and `factors` its
// factor, unless they are empty. If `largest` has an element, squares are taken at the scale that brings it to unit
// size.
#include "include/real.h"

ENUM(Term) { TERM_VALUE, TERM_SQUARE, TERM_MAGNITUDE, TERM_LOGARITHM };
/// How terms combine.
ENUM(Combine) { COMBINE_SUM, COMBINE_MIN, COMBINE_MAX };
typedef struct {
    Term term;
    Combine combine;
    flag root, rows_fastest;
    int segment_rows, across, abreast;
    uint column_tiles;
} Stage;
typedef struct { real alpha, divisor, offset, beta; } Finish;

#define OPERANDS MATRIX(const real, a), MATRIX(const real, factors), MATRIX(const real, centres)
#define PASS_OPERANDS PASS(a), PASS(factors), PASS(centres)
#define REDUCE Stage stage, Finish finish, OPERANDS, MATRIX(const real, largest), MATRIX(real, out)

typedef JOIN(REAL, 16) real16;

// Defines `term` and `fold` for a scalar or vector type. A fold lets NaN through. Only `term_at` takes logarithms.
#define DEFINE_STEPS(type)                                                       \
    INLINE type JOIN(term_, type)(Stage stage, type x) {                         \
        if (stage.term == TERM_VALUE) return x;                                  \
        return stage.term == TERM_SQUARE ? x * x : fabs(x);                      \
    }                                                                            \
    INLINE type JOIN(fold_, type)(Stage stage, type a, type b) {                 \
        if (stage.combine == COMBINE_SUM) return a + b;                                \
        return (stage.combine == COMBINE_MIN ? b < a : b > a) || b != b ? b : a;       \
    }
DEFINE_STEPS(real)
DEFINE_STEPS(real4)
DEFINE_STEPS(real16)

INLINE real identity_of(Stage stage) {
    return stage.combine == COMBINE_SUM ? 0 : stage.combine == COMBINE_MIN ? INFINITY : -INFINITY;
}

INLINE real4 fold_quarters(Stage stage, real16 x) {
    real4 low = fold_real4(stage, (real4)(x.s0, x.s1, x.s2, x.s3), (real4)(x.s4, x.s5, x.s6, x.s7));
    real4 high = fold_real4(stage, (real4)(x.s8, x.s9, x.sa, x.sb), (real4)(x.sc, x.sd, x.se, x.sf));
    return fold_real4(stage, low, high);
}

INLINE real fold_four(Stage stage, real4 x) {
    return fold_real(stage, fold_real(stage, x.s0, x.s1), fold_real(stage, x.s2, x.s3));
}

// The group's rows and columns, the scale of `largest`, and the factor for rows that have none of their own.
typedef struct { long segment, top, left; int rows, cols; real scale, factor; } Share;

INLINE Share share_of(Stage stage, MATRIX(const real, a), MATRIX(const real, largest)) {
    long segment = (uint)GROUP_ID / stage.column_tiles, top = segment * stage.segment_rows;
    long left = (long)((uint)GROUP_ID % stage.column_tiles) * stage.across;
    Share share = {segment, top, left, min(ROWS(a) - top, (long)stage.segment_rows),
                   min(COLS(a) - left, (long)stage.across), LENGTH(largest) > 0 ? unit_scale(VALUE(largest)) : 1};
    share.factor = stage.term == TERM_SQUARE ? share.scale : 1;
    return share;
}

// (centre, factor) for row i of the share.
INLINE real2 frame_at(OPERANDS, Share share, int i) {
    return (real2)(LENGTH(centres) > 0 ? ITEM(centres, share.top + i) : 0,
                   LENGTH(factors) > 0 ? ITEM(factors, share.top + i) : share.factor);
}

INLINE real term_at(Stage stage, OPERANDS, Share share, int i, int j) {
    real2 frame = frame_at(PASS_OPERANDS, share, i);
    real x = (AT(a, share.top + i, share.left + j) - frame.x) * frame.y;
    return stage.term == TERM_LOGARITHM ? log(x) : term_real(stage, x);
}

// With `root`, the result is the square root at the scale of `largest`.
INLINE void store_total(Stage stage, Finish finish, Share share, real total, MATRIX(real, out), int j) {
    if (finish.divisor != 1) total /= finish.divisor;
    real result = stage.root ? sqrt(total) / share.scale : fma(finish.alpha, total, finish.offset);
    __global real *to = &AT(out, share.segment, share.left + j);
    *to = finish.beta == 0 ? result : fma(finish.beta, *to, result);
}
