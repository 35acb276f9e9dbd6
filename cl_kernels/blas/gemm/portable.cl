// gemm for any GPU. A group owns TILE_ROWS × TILE_COLS of C, and a work-item OWN_ROWS × OWN_COLS of those, in runs of
// 16 bytes. Slices of DEPTH steps pass through two stages of local memory: the next is read into registers while the
// current one is multiplied.
#include "blas/gemm/product.h"

#define DOWN (TILE_ROWS / OWN_ROWS)
#define ACROSS (TILE_COLS / OWN_COLS)
#define THREADS (DOWN * ACROSS)
#if REAL_BITS == 64
#define RUN 2
#else
#define RUN 4
#endif
typedef JOIN(REAL, RUN) Run;

// Whether each operand's memory runs along the steps. The host may say so in advance.
#ifndef A_BY_STEPS
#define A_BY_STEPS (COL_STRIDE(a) < ROW_STRIDE(a))
#define B_BY_STEPS (ROW_STRIDE(b) < COL_STRIDE(b))
#endif

// The padding keeps stores along the steps off one bank.
#define PITCH(lines) ((lines) + RUN)
#define STAGE_SIZE (DEPTH * (PITCH(TILE_ROWS) + PITCH(TILE_COLS)))
#define LOADS(lines) (((lines) * DEPTH + THREADS - 1) / THREADS)

// A work-item's loads of one operand. Neighbours read neighbouring addresses, whichever way the operand lies, so its
// own loads are `gap` elements, `line_gap` lines and `step_gap` steps apart. Those below `within` lie on real lines.
typedef struct { const __global real *next; long gap, advance; int step, step_gap, within, place, place_gap; } Feed;

INLINE Feed open_feed(Operand x, const int lines, bool by_steps) {
    int line = by_steps ? LOCAL_ID / DEPTH : LOCAL_ID % lines, step = by_steps ? LOCAL_ID % DEPTH : LOCAL_ID / lines;
    int line_gap = by_steps ? THREADS / DEPTH : 0, step_gap = by_steps ? 0 : THREADS / lines;
    int spare = x.lines - line;
    int within = by_steps ? (spare + THREADS / DEPTH - 1) / (THREADS / DEPTH) : spare > 0 ? LOADS(lines) : 0;
    Feed feed = {x.start + line * x.next_line + step * x.next_step, line_gap * x.next_line + step_gap * x.next_step,
                 DEPTH * x.next_step, step, step_gap, within, step * PITCH(lines) + line,
                 step_gap * PITCH(lines) + line_gap};
    return feed;
}

// Reads the next slice, of which `steps` exist. Unless it is `whole`, it may run over the operand's edges.
INLINE void read_slice(real *values, Feed *feed, int steps, const int lines, const bool whole) {
    const __global real *from = feed->next;
    #pragma unroll
    for (int load = 0; load < LOADS(lines); load++, from += feed->gap)
        values[load] = whole || (load < feed->within && feed->step + load * feed->step_gap < steps) ? *from : 0;
    feed->next += feed->advance;
}

INLINE void stage_slice(__local real *slice, const Feed *feed, const real *values, const int lines) {
    #pragma unroll
    for (int load = 0; load < LOADS(lines); load++) slice[feed->place + load * feed->place_gap] = values[load];
}

INLINE void multiply_slices(real sums[OWN_COLS][OWN_ROWS], const __local real *a, const __local real *b) {
    #pragma unroll
    for (int k = 0; k < DEPTH; k++) {
        union { Run runs[OWN_ROWS / RUN]; real at[OWN_ROWS]; } left;
        union { Run runs[OWN_COLS / RUN]; real at[OWN_COLS]; } right;
        #pragma unroll
        for (int i = 0; i < OWN_ROWS / RUN; i++)
            left.runs[i] = ((const __local Run *)(a + k * PITCH(TILE_ROWS)))[i * DOWN];
        #pragma unroll
        for (int j = 0; j < OWN_COLS / RUN; j++)
            right.runs[j] = ((const __local Run *)(b + k * PITCH(TILE_COLS)))[j * ACROSS];
        #pragma unroll
        for (int j = 0; j < OWN_COLS; j++)
            #pragma unroll
            for (int i = 0; i < OWN_ROWS; i++) sums[j][i] = fma(left.at[i], right.at[j], sums[j][i]);
    }
}

// A column's old values are all read before any is written, so that the reads overlap.
INLINE void store_sums(Output c, real alpha, real sums[OWN_COLS][OWN_ROWS], real beta) {
    #pragma unroll
    for (int j = 0; j < OWN_COLS; j++) {
        Output column = output_from(c, 0, j / RUN * ACROSS * RUN + j % RUN);
        #pragma unroll
        for (int i = 0; i < OWN_ROWS; i++)
            sums[j][i] = result_at(column, alpha, sums[j][i], beta, i / RUN * DOWN * RUN + i % RUN, 0);
        #pragma unroll
        for (int i = 0; i < OWN_ROWS; i++) store_at(column, sums[j][i], i / RUN * DOWN * RUN + i % RUN, 0);
    }
}

KERNEL_OF(THREADS) void gemm(PRODUCT) {
    __local real stages[2 * STAGE_SIZE] __attribute__((aligned(16)));
    Task task = task_of(PASS_PRODUCT, TILE_ROWS, TILE_COLS);
    int steps = any_wanted(task.c, TILE_ROWS, TILE_COLS) ? task.steps : 0;
    Feed left = open_feed(task.a, TILE_ROWS, A_BY_STEPS), right = open_feed(task.b, TILE_COLS, B_BY_STEPS);
    bool inside = task.a.lines == TILE_ROWS && task.b.lines == TILE_COLS;
    int own_row = LOCAL_ID % DOWN * RUN, own_col = LOCAL_ID / DOWN * RUN;

    real sums[OWN_COLS][OWN_ROWS] = {{0}}, next_a[LOADS(TILE_ROWS)], next_b[LOADS(TILE_COLS)];
    read_slice(next_a, &left, steps, TILE_ROWS, false);
    read_slice(next_b, &right, steps, TILE_COLS, false);
    for (int stage = 0; steps > 0; stage = STAGE_SIZE - stage) {
        __local real *slice_a = stages + stage, *slice_b = slice_a + DEPTH * PITCH(TILE_ROWS);
        stage_slice(slice_a, &left, next_a, TILE_ROWS);
        stage_slice(slice_b, &right, next_b, TILE_COLS);
        sync_local();
        steps -= DEPTH;
        if (inside && steps >= DEPTH) {
            read_slice(next_a, &left, steps, TILE_ROWS, true);
            read_slice(next_b, &right, steps, TILE_COLS, true);
        } else {
            read_slice(next_a, &left, steps, TILE_ROWS, false);
            read_slice(next_b, &right, steps, TILE_COLS, false);
        }
        multiply_slices(sums, slice_a + own_row, slice_b + own_col);
    }
    store_sums(output_from(task.c, own_row, own_col), alpha, sums, beta);
}
