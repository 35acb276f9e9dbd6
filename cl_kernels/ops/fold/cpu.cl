// A stage of a reduction on a CPU. It reads a few lines of memory side by side, whichever way they run, since one alone
// leaves the memory waiting.
#include "ops/fold/terms.h"

#define LINES 4
// Mirrors `CPU_ACROSS` in src/ops/fold.rs.
#define MAX_ACROSS 2048

// Folds `count` columns from j on, which run along memory. A single column is cut into LINES pieces.
INLINE void fold_down(Stage stage, OPERANDS, Share share, long j, const int count, __local real *totals) {
    long rows = share.bottom - share.top, piece = count == 1 ? rows / (8 * LINES) * 8 : rows / 8 * 8;
    if (stage.term == TERM_LOGARITHM) piece = 0;
    real8 eights[LINES];
    #pragma unroll
    for (int line = 0; line < LINES; line++) eights[line] = identity_of(stage);
    for (long i = share.top; i < share.top + piece; i += 8)
        #pragma unroll
        for (int line = 0; line < LINES; line++) {
            real8 terms = terms_at(stage, PASS_OPERANDS, share.scale, count == 1 ? i + line * piece : i, j + line % count, 1, 0);
            eights[line] = fold_real8(stage.fold, eights[line], terms);
        }
    #pragma unroll
    for (int line = count; line < LINES; line++) eights[0] = fold_real8(stage.fold, eights[0], eights[line]);
    #pragma unroll
    for (int line = 0; line < count; line++) {
        totals[line] = fold_eight(stage.fold, eights[line]);
        for (long i = share.top + piece * (LINES / count); i < share.bottom; i++)
            totals[line] = fold_real(stage.fold, totals[line], term_at(stage, PASS_OPERANDS, share.scale, i, j + line));
    }
}

// Folds `cols` columns whose rows run along memory.
INLINE void fold_across(Stage stage, OPERANDS, Share share, int cols, __local real *totals) {
    int whole = stage.term == TERM_LOGARITHM ? 0 : cols / 8 * 8;
    for (int j = 0; j < cols; j++) totals[j] = identity_of(stage);
    long i = share.top;
    for (; i + LINES <= share.bottom; i += LINES)
        for (int j = 0; j < whole; j += 8) {
            real8 terms = terms_at(stage, PASS_OPERANDS, share.scale, i, share.left + j, 0, 1);
            #pragma unroll
            for (int line = 1; line < LINES; line++)
                terms = fold_real8(stage.fold, terms, terms_at(stage, PASS_OPERANDS, share.scale, i + line, share.left + j, 0, 1));
            vstore8(fold_real8(stage.fold, vload8(0, totals + j), terms), 0, totals + j);
        }
    for (int j = i < share.bottom ? 0 : whole; j < cols; j++) {
        real rest = fold_rows(stage, PASS_OPERANDS, share.scale, j < whole ? i : share.top, share.bottom, 1, share.left + j);
        totals[j] = fold_real(stage.fold, totals[j], rest);
    }
}

INLINE void fold_share(Stage stage, OPERANDS, Share share, int cols, __local real *totals) {
    if (!stage.rows_fastest) {
        fold_across(stage, PASS_OPERANDS, share, cols, totals);
        return;
    }
    int j = 0;
    for (; j + LINES <= cols; j += LINES) fold_down(stage, PASS_OPERANDS, share, share.left + j, LINES, totals + j);
    for (; j < cols; j++) fold_down(stage, PASS_OPERANDS, share, share.left + j, 1, totals + j);
}

KERNEL void reduce(Stage stage, Finish finish, OPERANDS, MATRIX(real, out)) {
    __local real totals[MAX_ACROSS];
    Share share = share_of(stage, PASS(a), PASS(b));
    int cols = min((long)stage.across, COLS(a) - share.left);
    SPECIALISED(stage, fold_share(stage, PASS_OPERANDS, share, cols, totals))
    for (int j = 0; j < cols; j++) store_total(stage, finish, share, totals[j], PASS(out), share.left + j);
}
