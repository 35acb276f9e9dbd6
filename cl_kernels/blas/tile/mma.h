// The tile engine for NVIDIA's f64 matrix units. f32 data is widened in registers, so its sums are f64 too.
//
// A group owns TILE_ROWS × TILE_COLS, and a warp OWN_ROWS × OWN_COLS of those, in squares of 16. A ring of STAGES
// slices is in flight.
#define DOWN (TILE_ROWS / OWN_ROWS)
#define THREADS (32 * DOWN * (TILE_COLS / OWN_COLS))
#include "blas/tile/mma_slices.h"

#define STAGE_SIZE (DEPTH * (TILE_ROWS + TILE_COLS))
#define RIGHT_SLICE (DEPTH * TILE_ROWS)
#define SQUARES_DOWN (OWN_ROWS / 16)
#define SQUARES_ACROSS (OWN_COLS / 16)

// Where the warp's part of the tile starts. The skew spreads a tile's edge, or a triangle, over a core's schedulers.
INLINE int2 warp_corner(void) {
    uint warp = get_local_id(0) / 32, col = warp / DOWN;
    return (int2)((warp - col) % DOWN * OWN_ROWS, col * OWN_COLS);
}

typedef struct { Square at[SQUARES_DOWN][SQUARES_ACROSS]; } Sums;

// One of the lane's columns in square (i, j), and one of its rows.
INLINE double2 lane_column(const Sums *sums, int i, int j, int col) { return square_column(sums->at[i][j], col); }
INLINE double4 lane_row(const Sums *sums, int i, int j, int row) { return square_row(sums->at[i][j], row); }

// The operands of a tile. The warp takes its rows and its columns from these `lines` on, in the slices at these places
// in a stage.
typedef struct { Operand a, b; Form a_form, b_form; int2 lines, slices; } Factors;

// Hook, if TRANSFORMS is set: changes a work-item's own copies, of which `steps` exist, once they arrive. The main loop
// then serves tiles that are short of lines too.
INLINE void transform_stage(const Hooks *hooks, __local real *stage, const Factors *factors, int steps);
// Hook, if WEIGHTED is set: the weight of the step that has `left` more after it, itself included. A
// step of no weight adds nothing, whatever it holds.
INLINE real weight_of(const Hooks *hooks, int left);
// Hook: takes the sums of a run.
INLINE void store_sums(const Hooks *hooks, const Sums *sums, bool is_first);

typedef struct { real2 a[SQUARES_DOWN], b[SQUARES_ACROSS]; real weight; } Fragments;

// The tile has `left` steps from the stage's first on.
INLINE Fragments load_fragments(const Hooks *hooks, const __local real *stage, const Factors *factors, int first_step,
                                int left) {
    int2 line = factors->lines + lane_corner().x;
    int step = lane_step();
    Fragments f;
#if WEIGHTED
    f.weight = weight_of(hooks, left - first_step - step);
#endif
    #pragma unroll
    for (int i = 0; i < SQUARES_DOWN; i++)
        f.a[i] = load_pair(stage + factors->slices.x, factors->a_form, (int2)(line.x, step),
                           (int2)(16 * i, first_step));
    #pragma unroll
    for (int j = 0; j < SQUARES_ACROSS; j++)
        f.b[j] = load_pair(stage + factors->slices.y, factors->b_form, (int2)(line.y, step),
                           (int2)(16 * j, first_step));
    return f;
}

INLINE void multiply_fragments(Sums *sums, Fragments f) {
    bool counts = !WEIGHTED || f.weight > 0;
    #pragma unroll
    for (int i = 0; i < SQUARES_DOWN; i++) {
        double2 a = convert_double2(counts ? f.a[i] : (real2)0);
        if (WEIGHTED) a *= (double)f.weight;
        #pragma unroll
        for (int j = 0; j < SQUARES_ACROSS; j++)
            multiply_square(&sums->at[i][j], a, convert_double2(counts ? f.b[j] : (real2)0));
    }
}

// Starts to copy the next stage, of which `steps` exist. `whole` is for the main loop, where all do.
INLINE void copy_stage(__local real *stage, Factors *factors, int steps, const bool whole) {
    if (whole || steps > 0) {
        copy_slice(stage, &factors->a, factors->a_form, whole ? DEPTH : steps, whole && !TRANSFORMS);
        copy_slice(stage + RIGHT_SLICE, &factors->b, factors->b_form, whole ? DEPTH : steps, whole && !TRANSFORMS);
    }
    commit_copies();
}

// Where the loop stands: the next fragments, the place of their stage, the run's steps from that stage on, and the
// steps of later runs.
typedef struct { Fragments next; int stage, steps, later; } Cursor;

// Multiplies one stage, and refills it. The next fragments load while the current ones multiply, across the barrier
// too.
INLINE void multiply_stage(const Hooks *hooks, Sums *sums, __local real *stages, Factors *factors, Cursor *at,
                           const bool wanted, const bool whole) {
    int spent = at->stage;
    at->stage = spent == (STAGES - 1) * STAGE_SIZE ? 0 : spent + STAGE_SIZE;
    at->steps -= DEPTH;
    #pragma unroll
    for (int step = 4; step <= DEPTH; step += 4) {
        Fragments now = at->next;
        if (step == DEPTH) {
            if (!TRANSFORMS) AWAIT_COPIES(STAGES - 2);
            sync_warps();
        }
        at->next = load_fragments(hooks, stages + (step == DEPTH ? at->stage : spent), factors, step % DEPTH,
                                  at->later + at->steps + (step == DEPTH ? 0 : DEPTH));
#if TRANSFORMS
        // A step early, to keep its wait off the barrier.
        if (step == DEPTH - 4) {
            AWAIT_COPIES(STAGES - 2);
            transform_stage(hooks, stages + at->stage, factors, whole ? DEPTH : at->steps);
        }
#endif
        if (wanted) multiply_fragments(sums, now);
    }
    copy_stage(stages + spent, factors, at->steps - (STAGES - 1) * DEPTH, whole);
}

// Adds `steps` terms to the sums. The tile has `later` more.
INLINE void multiply_run(const Hooks *hooks, Sums *sums, __local real *stages, Factors factors, int steps, int later,
                         const bool wanted) {
    bool inside = TRANSFORMS || (factors.a.lines == TILE_ROWS && factors.b.lines == TILE_COLS);
    factors.a = open_feed(factors.a, factors.a_form);
    factors.b = open_feed(factors.b, factors.b_form);
    #pragma unroll 1
    for (int s = 0; s < STAGES; s++) copy_stage(stages + s * STAGE_SIZE, &factors, steps - s * DEPTH, false);
    AWAIT_COPIES(STAGES - 1);
#if TRANSFORMS
    transform_stage(hooks, stages, &factors, steps);
#endif
    sync_warps();

    Cursor at = {load_fragments(hooks, stages, &factors, 0, later + steps), 0, steps, later};
    // Once round the ring at a time, so that every place in it is a constant.
    while (wanted && inside && at.steps >= 2 * STAGES * DEPTH) {
        at.stage = 0;
        #pragma unroll
        for (int s = 0; s < STAGES; s++) multiply_stage(hooks, sums, stages, &factors, &at, wanted, true);
    }
    while (at.steps > 0) multiply_stage(hooks, sums, stages, &factors, &at, wanted, false);
}

// Multiplies `steps` terms and stores the sums. A warp that is not `wanted` only helps to copy.
INLINE void multiply_tile(const Hooks *hooks, __local real *stages, Factors factors, int steps, const bool wanted) {
    for (int done = 0;; done += RUN) {
        int run = RUN ? min(steps - done, RUN) : steps;
        Sums sums = {{{{{{0}}}}}};
        multiply_run(hooks, &sums, stages, factors, run, steps - done - run, wanted);
        if (wanted) store_sums(hooks, &sums, done == 0);
        if (!RUN || done + run == steps) return;
        factors.a = operand_from(factors.a, 0, RUN);
        factors.b = operand_from(factors.b, 0, RUN);
        sync_warps();
    }
}
