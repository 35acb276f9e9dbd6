// What the variants of `reduce` share. It is one stage of a reduction down the columns of a: out(s, j) is the fold of the
// terms of segment s of column j. A group owns one segment of `across` columns.
//
// b holds the other factors for the products, and the largest magnitude for TERM_SCALED_SQUARE and `root`. c holds the
// centres for TERM_CENTRED_PRODUCT.
#include "include/real.h"

// These mirror src/ops/fold.rs.
enum { TERM_VALUE, TERM_SQUARE, TERM_MAGNITUDE, TERM_LOGARITHM, TERM_SCALED_SQUARE, TERM_PRODUCT, TERM_CENTRED_PRODUCT };
enum { FOLD_SUM, FOLD_MIN, FOLD_MAX };
typedef struct { int term, fold, root, segment_rows, across, rows_fastest; uint column_tiles; } Stage;
typedef struct { real alpha, divisor, offset, beta; } Finish;

#define OPERANDS MATRIX(const real, a), MATRIX(const real, b), MATRIX(const real, c)
#define PASS_OPERANDS PASS(a), PASS(b), PASS(c)

INLINE real8 load_eight(const __global real *x, long step) {
    if (GROUP == 1 && step == 1) return vload8(0, x);
    if (GROUP == 1 && step == 0) return *x;
    return (real8)(x[0], x[step], x[2 * step], x[3 * step], x[4 * step], x[5 * step], x[6 * step], x[7 * step]);
}

// Defines `term` and `fold` for a scalar or vector type. A fold lets NaN through.
#define DEFINE_STEPS(type)                                                              \
    INLINE type JOIN(term_, type)(int term, type x, type factor, type centre) {         \
        switch (term) {                                                                 \
        case TERM_SQUARE: return x * x;                                                 \
        case TERM_MAGNITUDE: return fabs(x);                                            \
        case TERM_SCALED_SQUARE: return (x * factor) * (x * factor);                    \
        case TERM_PRODUCT: return x * factor;                                           \
        case TERM_CENTRED_PRODUCT: return (x - centre) * factor;                        \
        default: return x;                                                              \
        }                                                                               \
    }                                                                                   \
    INLINE type JOIN(fold_, type)(int fold, type a, type b) {                           \
        if (fold == FOLD_SUM) return a + b;                                             \
        return (fold == FOLD_MIN ? b < a : b > a) || b != b ? b : a;                    \
    }
DEFINE_STEPS(real)
DEFINE_STEPS(real8)

INLINE real identity_of(Stage stage) { return stage.fold == FOLD_SUM ? 0 : stage.fold == FOLD_MIN ? INFINITY : -INFINITY; }

INLINE real fold_eight(int fold, real8 x) {
    x = fold_real8(fold, x, x.s45670123);
    x = fold_real8(fold, x, x.s23012301);
    return fold_real(fold, x.s0, x.s1);
}

INLINE real term_at(Stage stage, OPERANDS, real scale, long i, long j) {
    real x = stage.term == TERM_LOGARITHM ? log(AT(a, i, j)) : AT(a, i, j);
    return term_real(stage.term, x, stage.term >= TERM_PRODUCT ? AT(b, i, j) : scale,
                     stage.term == TERM_CENTRED_PRODUCT ? AT(c, i, j) : 0);
}

// Eight terms from (i, j) on, each `down` rows and `right` columns from the last. Not for logarithms.
INLINE real8 terms_at(Stage stage, OPERANDS, real scale, long i, long j, int down, int right) {
#define EIGHT_OF(m) load_eight(&AT(m, i, j), down * ROW_STRIDE(m) + right * COL_STRIDE(m))
    real8 x = EIGHT_OF(a), factors = stage.term >= TERM_PRODUCT ? EIGHT_OF(b) : (real8)scale;
    return term_real8(stage.term, x, factors, stage.term == TERM_CENTRED_PRODUCT ? EIGHT_OF(c) : (real8)0);
}

// The fold of rows i, i + lanes, … below `end` of column j.
INLINE real fold_rows(Stage stage, OPERANDS, real scale, long i, long end, int lanes, long j) {
    real8 eight = identity_of(stage);
    for (; stage.term != TERM_LOGARITHM && i + 7 * lanes < end; i += 8 * lanes)
        eight = fold_real8(stage.fold, eight, terms_at(stage, PASS_OPERANDS, scale, i, j, lanes, 0));
    real total = fold_eight(stage.fold, eight);
    for (; i < end; i += lanes) total = fold_real(stage.fold, total, term_at(stage, PASS_OPERANDS, scale, i, j));
    return total;
}

// The group's rows and columns.
typedef struct { long segment, top, bottom, left; real scale; } Share;

INLINE Share share_of(Stage stage, MATRIX(const real, a), MATRIX(const real, b)) {
    long segment = (uint)get_group_id(0) / stage.column_tiles, top = segment * stage.segment_rows;
    Share share = {segment, top, min(ROWS(a), top + stage.segment_rows),
                   (long)((uint)get_group_id(0) % stage.column_tiles) * stage.across,
                   stage.term == TERM_SCALED_SQUARE || stage.root ? unit_scale(VALUE(b)) : 1};
    return share;
}

INLINE void store_total(Stage stage, Finish finish, Share share, real total, MATRIX(real, out), long j) {
    if (finish.divisor != 1) total /= finish.divisor;
    real result = stage.root ? sqrt(total) / share.scale : fma(finish.alpha, total, finish.offset);
    AT(out, share.segment, j) = finish.beta == 0 ? result : fma(finish.beta, AT(out, share.segment, j), result);
}

// Runs `call`, with the common sums known at compile time so that their loops hold nothing else.
#define SPECIALISED(stage, call)                                                                                       \
    if (stage.term == TERM_VALUE && stage.fold == FOLD_SUM) { stage.term = TERM_VALUE, stage.fold = FOLD_SUM; call; } \
    else if (stage.term == TERM_PRODUCT) { stage.term = TERM_PRODUCT, stage.fold = FOLD_SUM; call; }                  \
    else if (stage.term == TERM_CENTRED_PRODUCT) { stage.term = TERM_CENTRED_PRODUCT, stage.fold = FOLD_SUM; call; }  \
    else { call; }
