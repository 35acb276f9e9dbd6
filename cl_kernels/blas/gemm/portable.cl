// gemm for any GPU. A group owns TILE_ROWS × TILE_COLS of C.
#define DOWN (TILE_ROWS / OWN_ROWS)
#define ACROSS (TILE_COLS / OWN_COLS)
#define THREADS (DOWN * ACROSS)
#define SPLITS 1
#define SLICES 2
#include "blas/gemm/product.h"
#include "blas/tile/portable.h"

// Whether each operand's memory runs along the steps. The host may say so in advance.
#ifndef A_BY_STEPS
#define A_BY_STEPS (COL_STRIDE(a) < ROW_STRIDE(a))
#define B_BY_STEPS (ROW_STRIDE(b) < COL_STRIDE(b))
#endif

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

// `c` starts at the work-item's first element. A tile that is `inside` has all of its lines.
struct Hooks {
    Feed left, right;
    real next_a[LOADS(TILE_ROWS)], next_b[LOADS(TILE_COLS)];
    bool inside;
    Output c;
    real alpha, beta;
};

INLINE void fetch_stage(Hooks *hooks, int steps, const bool is_first) {
    if (!is_first && hooks->inside && steps >= DEPTH) {
        read_slice(hooks->next_a, &hooks->left, steps, TILE_ROWS, true);
        read_slice(hooks->next_b, &hooks->right, steps, TILE_COLS, true);
    } else {
        read_slice(hooks->next_a, &hooks->left, steps, TILE_ROWS, false);
        read_slice(hooks->next_b, &hooks->right, steps, TILE_COLS, false);
    }
}

INLINE void write_stage(const Hooks *hooks, __local real *stage, int steps) {
    stage_slice(stage, &hooks->left, hooks->next_a, TILE_ROWS);
    stage_slice(stage + RIGHT_SLICE, &hooks->right, hooks->next_b, TILE_COLS);
}

// A column's old values are all read before any is written, so that the reads overlap.
INLINE void store_sums(const Hooks *hooks, Sums *sums, bool is_first) {
    #pragma unroll
    for (int j = 0; j < OWN_COLS; j++) {
        Output column = output_from(hooks->c, 0, own_line(j, ACROSS));
        #pragma unroll
        for (int i = 0; i < OWN_ROWS; i++)
            sums->at[j][i] = result_at(column, hooks->alpha, sums->at[j][i], hooks->beta, own_line(i, DOWN), 0);
        #pragma unroll
        for (int i = 0; i < OWN_ROWS; i++) store_at(column, sums->at[j][i], own_line(i, DOWN), 0);
    }
}

KERNEL_OF(THREADS) void gemm(PRODUCT) {
    __local real stages[2 * STAGE_SIZE] __attribute__((aligned(16)));
    Task task = task_of(PASS_PRODUCT, GROUP_ID, TILE_ROWS, TILE_COLS);
    int own_row = LOCAL_ID % DOWN * PIECE, own_col = LOCAL_ID / DOWN * PIECE;
    Hooks hooks = {open_feed(task.a, TILE_ROWS, A_BY_STEPS), open_feed(task.b, TILE_COLS, B_BY_STEPS), {0}, {0},
                   task.a.lines == TILE_ROWS && task.b.lines == TILE_COLS, output_from(task.c, own_row, own_col),
                   alpha, beta};
    Places places = {own_row, RIGHT_SLICE + own_col, 0, false};
    multiply_tile(&hooks, stages, places, any_wanted(task.c, TILE_ROWS, TILE_COLS) ? task.steps : 0);
}
