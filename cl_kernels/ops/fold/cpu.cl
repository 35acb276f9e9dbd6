// A stage of a reduction on a CPU. It reads a few lines of memory side by side, whichever way they run, since one alone
// leaves the memory waiting.
#include "include/cpu.h"
#include "ops/fold/terms.h"

#define LINES 4
// Mirrors `CPU_SIDE` in src/ops/fold.rs.
#define MAX_SIDE 2048
// How far ahead to ask for memory, in elements.
#define AHEAD (8192 / REAL_BITS)

INLINE real16 load_sixteen(const __global real *from, long step) {
    real gathered[16];
    if (step == 1) prefetch_line(from + AHEAD);
    if (step == 1 && REAL_BITS == 64) prefetch_line(from + AHEAD + 8);
    if (step == 1) return vload16(0, from);
    #pragma unroll 1
    for (int e = 0; e < 16; e++) gathered[e] = from[e * step];
    return vload16(0, gathered);
}

// The frames of a share's rows, side by side. If all are alike, `mask` makes sixteen serve for all.
typedef struct { __local real *centres, *factors; int mask; } Frames;

INLINE real16 sixteen_terms(Stage stage, const __global real *column, long step, Frames frames, int i) {
    real16 centres = vload16(0, frames.centres + (i & frames.mask)), factors = vload16(0, frames.factors + (i & frames.mask));
    return term_real16(stage, (load_sixteen(column + i * step, step) - centres) * factors);
}

// Folds the first `rows` rows, a multiple of sixteen, of columns that run along memory.
INLINE void fold_down(Stage stage, MATRIX(const real, a), Share share, Frames frames, int rows, __local real *totals) {
    for (int j = 0; j < share.cols; j++) {
        const __global real *column = &AT(a, share.top, share.left + j);
        real16 even = identity_of(stage), odd = even;
        int i = 0;
        for (; i + 32 <= rows; i += 32) {
            even = fold_real16(stage, even, sixteen_terms(stage, column, ROW_STRIDE(a), frames, i));
            odd = fold_real16(stage, odd, sixteen_terms(stage, column, ROW_STRIDE(a), frames, i + 16));
        }
        if (i < rows) even = fold_real16(stage, even, sixteen_terms(stage, column, ROW_STRIDE(a), frames, i));
        totals[j] = fold_four(stage, fold_quarters(stage, fold_real16(stage, even, odd)));
    }
}

// Folds the first `rows` rows, a multiple of LINES, of the first `cols` columns, a multiple of sixteen.
INLINE void fold_across(Stage stage, MATRIX(const real, a), Share share, Frames frames, int rows, int cols,
                        __local real *totals) {
    for (int i = 0; i < rows; i += LINES)
        for (int j = 0; j < cols; j += 16) {
            real16 terms[LINES];
            #pragma unroll
            for (int line = 0; line < LINES; line++) {
                real16 x = load_sixteen(&AT(a, share.top + i + line, share.left + j), COL_STRIDE(a));
                int at = (i + line) & frames.mask;
                terms[line] = term_real16(stage, (x - frames.centres[at]) * frames.factors[at]);
            }
            real16 folded = fold_real16(stage, fold_real16(stage, terms[0], terms[1]), fold_real16(stage, terms[2], terms[3]));
            vstore16(fold_real16(stage, vload16(0, totals + j), folded), 0, totals + j);
        }
}

CPU_KERNEL void reduce(REDUCE) {
    __local real totals[MAX_SIDE], own_centres[MAX_SIDE], own_factors[MAX_SIDE];
    Share share = share_of(stage, PASS(a), PASS(largest));
    Frames frames = {own_centres, own_factors, LENGTH(factors) > 0 ? -1 : 15};
    for (int i = 0; i < (frames.mask < 0 ? share.rows : 16); i++) {
        real2 frame = frame_at(PASS_OPERANDS, share, i);
        own_centres[i] = frame.x, own_factors[i] = frame.y;
    }
    for (int j = 0; j < share.cols; j++) totals[j] = identity_of(stage);

    int rows = stage.term == TERM_LOGARITHM ? 0 : share.rows & (stage.rows_fastest ? -16 : -LINES);
    int cols = stage.rows_fastest ? share.cols : share.cols & -16;
    if (stage.rows_fastest) fold_down(stage, PASS(a), share, frames, rows, totals);
    else fold_across(stage, PASS(a), share, frames, rows, cols, totals);
    for (int j = 0; j < share.cols; j++) {
        real total = totals[j];
        for (int i = j < cols ? rows : 0; i < share.rows; i++)
            total = fold_real(stage, total, term_at(stage, PASS_OPERANDS, share, i, j));
        store_total(stage, finish, share, total, PASS(out), j);
    }
}
