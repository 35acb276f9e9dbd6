// One stage of a reduction down the columns of a: out(s, j) is the fold of the terms of segment s of column j.
// A group owns one segment of GROUP / lanes columns, with `lanes` work-items down each.
#include "include/real.h"

// These mirror src/ops/fold.rs.
enum { TERM_VALUE, TERM_SQUARE, TERM_MAGNITUDE, TERM_LOGARITHM, TERM_PRODUCT, TERM_SCALED_SQUARE };
enum { FOLD_SUM, FOLD_MIN, FOLD_MAX };
typedef struct { int term, fold, root, segment_rows, lanes, rows_fastest; uint column_tiles; } Stage;

INLINE real8 load_eight(const __global real *x, long step) {
    if (step == 1) return vload8(0, x);
    return (real8)(x[0], x[step], x[2 * step], x[3 * step], x[4 * step], x[5 * step], x[6 * step], x[7 * step]);
}

// Defines `term` and `fold` for a scalar or vector type. A fold lets NaN through.
#define DEFINE_STEPS(type)                                                              \
    INLINE type JOIN(term_, type)(int term, type x, type factor) {                      \
        switch (term) {                                                                 \
        case TERM_SQUARE: return x * x;                                                 \
        case TERM_MAGNITUDE: return fabs(x);                                            \
        case TERM_PRODUCT: return x * factor;                                           \
        case TERM_SCALED_SQUARE: return (x * factor) * (x * factor);                    \
        default: return x;                                                              \
        }                                                                               \
    }                                                                                   \
    INLINE type JOIN(fold_, type)(int fold, type a, type b) {                           \
        if (fold == FOLD_SUM) return a + b;                                             \
        return (fold == FOLD_MIN ? b < a : b > a) || b != b ? b : a;                    \
    }
DEFINE_STEPS(real)
DEFINE_STEPS(real8)

INLINE real fold_eight(int fold, real8 x) {
    x = fold_real8(fold, x, x.s45670123);
    x = fold_real8(fold, x, x.s23012301);
    return fold_real(fold, x.s0, x.s1);
}

// The fold of rows i, i + lanes, … below `end` of column j.
INLINE real fold_rows(Stage stage, MATRIX(const real, a), MATRIX(const real, b), real scale, long i, long end, long j) {
    real identity = stage.fold == FOLD_SUM ? 0 : stage.fold == FOLD_MIN ? INFINITY : -INFINITY;
    bool paired = stage.term == TERM_PRODUCT;
    real8 eight = identity;
    for (; stage.term != TERM_LOGARITHM && i + 7 * stage.lanes < end; i += 8 * stage.lanes) {
        real8 x = load_eight(&AT(a, i, j), stage.lanes * ROW_STRIDE(a));
        real8 factor = paired ? load_eight(&AT(b, i, j), stage.lanes * ROW_STRIDE(b)) : (real8)scale;
        eight = fold_real8(stage.fold, eight, term_real8(stage.term, x, factor));
    }
    real total = fold_eight(stage.fold, eight);
    for (; i < end; i += stage.lanes) {
        real x = stage.term == TERM_LOGARITHM ? log(AT(a, i, j)) : AT(a, i, j);
        total = fold_real(stage.fold, total, term_real(stage.term, x, paired ? AT(b, i, j) : scale));
    }
    return total;
}

// b holds the other factors for TERM_PRODUCT, and the largest magnitude for TERM_SCALED_SQUARE and `root`.
KERNEL void reduce(Stage stage, real alpha, real divisor, real beta, MATRIX(const real, a), MATRIX(const real, b),
                   MATRIX(real, out)) {
    __local real totals[GROUP];
    int across = GROUP / stage.lanes, next_lane = stage.rows_fastest ? 1 : across;
    int lane = stage.rows_fastest ? LOCAL_ID % stage.lanes : LOCAL_ID / across;
    long segment = (uint)get_group_id(0) / stage.column_tiles, start = segment * stage.segment_rows;
    long j = (long)((uint)get_group_id(0) % stage.column_tiles) * across
           + (stage.rows_fastest ? LOCAL_ID / stage.lanes : LOCAL_ID % across);
    long end = j < COLS(a) ? min(ROWS(a), start + stage.segment_rows) : 0;
    real scale = stage.term == TERM_SCALED_SQUARE || stage.root ? unit_scale(VALUE(b)) : 1;

    totals[LOCAL_ID] = fold_rows(stage, PASS(a), PASS(b), scale, start + lane, end, j);
    for (int gap = GROUP / 2; gap > 0; gap /= 2) {
        sync_local();
        if (lane < gap && gap < stage.lanes)
            totals[LOCAL_ID] = fold_real(stage.fold, totals[LOCAL_ID], totals[LOCAL_ID + gap * next_lane]);
    }
    if (lane == 0 && j < COLS(a)) {
        real result = stage.root ? sqrt(totals[LOCAL_ID]) / scale : alpha * (totals[LOCAL_ID] / divisor);
        AT(out, segment, j) = beta == 0 ? result : fma(beta, AT(out, segment, j), result);
    }
}
