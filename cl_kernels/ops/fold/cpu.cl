// A stage of a reduction on a CPU. It reads several stretches of memory side by side, whichever way the matrix lies,
// since one alone leaves the memory waiting.
#include "include/cpu.h"
#include "ops/fold/terms.h"

/// The room for a group's totals.
#define FOLD_TOTALS_BYTES 32768
#define MAX_ACROSS (FOLD_TOTALS_BYTES * 8 / REAL_BITS)
/// The most terms in one sum.
#define FOLD_RUN 64
// How many lines ahead to ask for memory.
#define AHEAD 20
// The rows that are read side by side when they are contiguous.
#define STREAMS 4
// Then: the same for contiguous columns, and the lines ahead for `count` of them; how far apart the rows lie when each
// stream takes `turns` of them, which is that number or one less; and whether to ask ahead in rows of this length.
#ifdef WIDE_ZEN
// Zen 5 reads two columns a quarter faster than four. Zen 4 takes half as long again over streams that lie a multiple
// of 256 MiB apart, and reads long rows faster unaided.
#define COLUMN_STREAMS 2
#define COLUMN_AHEAD(count) (96 / (count))
#define ROW_GAP(turns) (((turns) - 1) | 1)
#define PREFETCHES_ROWS(cols) ((cols) < MAX_ACROSS)
#else
#define COLUMN_STREAMS 4
#define COLUMN_AHEAD(count) ((count) == 1 ? 32 : AHEAD)
#define ROW_GAP(turns) (turns)
#define PREFETCHES_ROWS(cols) true
#endif

// A cache line of reals.
#if REAL_BITS == 64
#define LINE 8
#else
#define LINE 16
#endif
typedef JOIN(REAL, LINE) Line;
DEFINE_STEPS(Line)

INLINE Line load_line(const __global real *from, long step) {
    if (step == 1) return JOIN(vload, LINE)(0, from);
    real gathered[LINE];
    #pragma unroll 1
    for (int e = 0; e < LINE; e++) gathered[e] = from[e * step];
    return JOIN(vload, LINE)(0, gathered);
}

INLINE real fold_line(Stage stage, Line x) {
#if LINE == 16
    return fold_four(stage, fold_quarters(stage, x));
#else
    return fold_four(stage, fold_real4(stage, x.lo, x.hi));
#endif
}

// Folds whole lines of rows into the totals of `count` columns, `gap` apart from j on.
INLINE void fold_down(Stage stage, OPERANDS, Share share, int j, int gap, const int count, __local real *totals) {
    for (int top = 0; top + LINE <= share.rows; top += FOLD_RUN * LINE) {
        Line runs[4] = {(Line)identity_of(stage), (Line)identity_of(stage), (Line)identity_of(stage),
                        (Line)identity_of(stage)};
        for (long i = share.top + top; i + LINE <= share.top + min(share.rows, top + FOLD_RUN * LINE); i += LINE) {
            Line factor = LENGTH(factors) > 0 ? load_line(&ITEM(factors, i), ROW_STRIDE(factors)) : (Line)share.factor;
            Line centre = LENGTH(centres) > 0 ? load_line(&ITEM(centres, i), ROW_STRIDE(centres)) : (Line)0;
            #pragma unroll
            for (int c = 0; c < count; c++) {
                const __global real *from = &AT(a, i, share.left + j + c * gap);
                prefetch_line(from + COLUMN_AHEAD(count) * LINE);
                Line x = count == 1 ? load_line(from, ROW_STRIDE(a)) : load_line(from, 1);
                runs[c] = fold_Line(stage, runs[c], term_Line(stage, (x - centre) * factor));
            }
        }
        #pragma unroll
        for (int c = 0; c < count; c++)
            totals[j + c * gap] = fold_real(stage, totals[j + c * gap], fold_line(stage, runs[c]));
    }
}

// Folds STREAMS contiguous rows from i on into the totals of whole lines of columns. They lie `gap` apart, and the next
// ones will lie one row further on.
INLINE void fold_across(Stage stage, OPERANDS, Share share, int i, int gap, __local real *totals) {
    real2 frames[STREAMS];
    #pragma unroll
    for (int r = 0; r < STREAMS; r++) frames[r] = frame_at(PASS_OPERANDS, share, i + r * gap);
    for (int j = 0; j + LINE <= share.cols; j += LINE) {
        const __global real *from = &AT(a, share.top + i, share.left + j);
        long ahead = AHEAD * LINE + (j + AHEAD * LINE < share.cols ? 0 : ROW_STRIDE(a) - share.cols);
        Line folded = identity_of(stage);
        #pragma unroll
        for (int r = 0; r < STREAMS; r++, from += gap * ROW_STRIDE(a)) {
            if (PREFETCHES_ROWS(share.cols)) prefetch_line(from + ahead);
            folded = fold_Line(stage, folded, term_Line(stage, (load_line(from, 1) - frames[r].x) * frames[r].y));
        }
        JOIN(vstore, LINE)(fold_Line(stage, JOIN(vload, LINE)(0, totals + j), folded), 0, totals + j);
    }
}

// Folds what whole lines cover, and gives the rows and columns of that.
INLINE int2 fold_lines(Stage stage, OPERANDS, Share share, __local real *totals) {
    if (!stage.rows_fastest) {
        // A short gap leaves a last turn, of neighbouring rows.
        int turns = share.rows / STREAMS, gap = ROW_GAP(turns);
        for (int i = 0; i < turns; i++)
            fold_across(stage, PASS_OPERANDS, share, i < gap ? i : STREAMS * gap, i < gap ? gap : 1, totals);
        return (int2)(share.rows & -STREAMS, share.cols & -LINE);
    }
    int gap = ROW_STRIDE(a) == 1 ? share.cols / COLUMN_STREAMS : 0;
    for (int j = 0; j < gap; j++) fold_down(stage, PASS_OPERANDS, share, j, gap, COLUMN_STREAMS, totals);
    for (int j = COLUMN_STREAMS * gap; j < share.cols; j++) fold_down(stage, PASS_OPERANDS, share, j, 0, 1, totals);
    return (int2)(share.rows & -LINE, share.cols);
}

CPU_KERNEL void reduce(REDUCE) {
    __local real totals[MAX_ACROSS];
    Share share = share_of(stage, PASS(a), PASS(largest));
    for (int j = 0; j < share.cols; j++) totals[j] = identity_of(stage);
    int2 done = 0;
    bool by_lines = stage.term != TERM_LOGARITHM && (stage.rows_fastest || COL_STRIDE(a) == 1);
    if (by_lines && stage.term == TERM_VALUE && stage.combine == COMBINE_SUM) {
        // The commonest case, with no choices left in its loops.
        Stage sum = {TERM_VALUE, COMBINE_SUM, .rows_fastest = stage.rows_fastest};
        done = fold_lines(sum, PASS_OPERANDS, share, totals);
    } else if (by_lines) {
        done = fold_lines(stage, PASS_OPERANDS, share, totals);
    }
    // Finished columns with a plain place to go are stored in a loop that vectorises.
    bool is_plain = done.x == share.rows && COL_STRIDE(out) == 1 && !stage.root && finish.divisor == 1
        && finish.beta == 0;
    __global real *to = &AT(out, share.segment, share.left);
    for (int j = 0; j < (is_plain ? done.y : 0); j++) to[j] = fma(finish.alpha, totals[j], finish.offset);
    for (int j = is_plain ? done.y : 0; j < share.cols; j++) {
        real total = totals[j];
        for (int top = j < done.y ? done.x : 0; top < share.rows; top += FOLD_RUN) {
            real run = identity_of(stage);
            for (int i = top; i < min(share.rows, top + FOLD_RUN); i++)
                run = fold_real(stage, run, term_at(stage, PASS_OPERANDS, share, i, j));
            total = fold_real(stage, total, run);
        }
        store_total(stage, finish, share, total, PASS(out), j);
    }
}
