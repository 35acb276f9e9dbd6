// A tile's product on NVIDIA's f64 matrix units. f32 data is widened in registers, so its sums are f64 too.
//
// A group owns TILE_ROWS × TILE_COLS, and a warp OWN_ROWS × OWN_COLS of those, in squares of 16. Of each square's
// lines a lane reads 2g and 2g + 1. They serve as the instruction's rows g and g + 8, or as column g of two separate
// products. A ring of STAGES slices is in flight.
#define DOWN (TILE_ROWS / OWN_ROWS)
#define THREADS (32 * DOWN * (TILE_COLS / OWN_COLS))
#include "blas/gemm/slices.h"

#define STAGE_SIZE (DEPTH * (TILE_ROWS + TILE_COLS))
#define RIGHT_SLICE (DEPTH * TILE_ROWS)
#define SQUARES_DOWN (OWN_ROWS / 16)
#define SQUARES_ACROSS (OWN_COLS / 16)

// Where the warp's part of the tile starts. The skew spreads a tile's edge, or a triangle, over a core's schedulers.
INLINE int2 warp_corner(void) {
    uint warp = get_local_id(0) / 32, col = warp / DOWN;
    return (int2)((warp - col) % DOWN * OWN_ROWS, col * OWN_COLS);
}

typedef struct { double at[SQUARES_DOWN][SQUARES_ACROSS][2][4]; } Sums;

// In each square a lane has two rows by four columns. Where they start, and one of their columns in square (i, j).
INLINE int2 lane_corner(void) { return (int2)(get_local_id(0) % 32 / 4 * 2, get_local_id(0) % 4 * 4); }
INLINE double2 lane_column(const Sums *sums, int i, int j, int col) {
    return (double2)(sums->at[i][j][col % 2][col / 2], sums->at[i][j][col % 2][col / 2 + 2]);
}

INLINE double4 lane_row(const Sums *sums, int i, int j, int row) {
    const double *even = sums->at[i][j][0] + 2 * row, *odd = sums->at[i][j][1] + 2 * row;
    return (double4)(even[0], odd[0], even[1], odd[1]);
}

// The operands of a tile. The warp takes its rows and its columns from these `lines` on, in the slices at these places
// in a stage.
typedef struct {
    Operand a, b;
    Form a_form, b_form;
    int2 lines, slices;
#ifdef FRAMED
    Frames frames;
#endif
} Factors;

// With FRAMED, the includer defines this to change a work-item's own copies, of which `steps` exist, once they arrive.
// Its tiles are often short of lines, so its main loop pads them too.
#ifdef FRAMED
INLINE void frame_stage(__local real *stage, const Factors *factors, int steps);
#define IS_FRAMED true
#else
#define frame_stage(stage, factors, steps) (void)0
#define IS_FRAMED false
#endif

typedef struct { real2 a[SQUARES_DOWN], b[SQUARES_ACROSS]; } Fragments;

INLINE Fragments load_fragments(const __local real *stage, const Factors *factors, int first_step) {
    int2 line = factors->lines + lane_corner().x;
    int step = get_local_id(0) % 4;
    Fragments f;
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
    #pragma unroll
    for (int i = 0; i < SQUARES_DOWN; i++)
        #pragma unroll
        for (int j = 0; j < SQUARES_ACROSS; j++) {
            double2 a = convert_double2(f.a[i]), b = convert_double2(f.b[j]);
            warp_multiply(sums->at[i][j][0], a, b.x);
            warp_multiply(sums->at[i][j][1], a, b.y);
        }
}

// Starts to copy the next stage, of which `steps` exist. `whole` is for the main loop, where all do.
INLINE void copy_stage(__local real *stage, Factors *factors, int steps, const bool whole) {
    if (whole || steps > 0) {
        copy_slice(stage, &factors->a, factors->a_form, whole ? DEPTH : steps, whole && !IS_FRAMED);
        copy_slice(stage + RIGHT_SLICE, &factors->b, factors->b_form, whole ? DEPTH : steps, whole && !IS_FRAMED);
    }
    commit_copies();
}

// Where the loop stands: the next fragments, the place of their stage, and the steps from that stage on.
typedef struct { Fragments next; int stage, steps; } Cursor;

// Multiplies one stage, and refills it. The next fragments load while the current ones multiply, across the barrier
// too.
INLINE void multiply_stage(Sums *sums, __local real *stages, Factors *factors, Cursor *at, const bool wanted,
                           const bool whole) {
    int spent = at->stage;
    at->stage = spent == (STAGES - 1) * STAGE_SIZE ? 0 : spent + STAGE_SIZE;
    at->steps -= DEPTH;
    #pragma unroll
    for (int step = 4; step <= DEPTH; step += 4) {
        Fragments now = at->next;
        if (step == DEPTH) {
            if (!IS_FRAMED) AWAIT_COPIES(STAGES - 2);
            sync_warps();
        }
        at->next = load_fragments(stages + (step == DEPTH ? at->stage : spent), factors, step % DEPTH);
        // Framing a step early keeps its wait off the barrier.
        if (IS_FRAMED && step == DEPTH - 4) {
            AWAIT_COPIES(STAGES - 2);
            frame_stage(stages + at->stage, factors, whole ? DEPTH : at->steps);
        }
        if (wanted) multiply_fragments(sums, now);
    }
    copy_stage(stages + spent, factors, at->steps - (STAGES - 1) * DEPTH, whole);
}

// Adds `steps` terms to the sums. A warp that is not `wanted` only helps to copy.
INLINE void multiply_tile(Sums *sums, __local real *stages, Factors factors, int steps, const bool wanted) {
    bool inside = IS_FRAMED || (factors.a.lines == TILE_ROWS && factors.b.lines == TILE_COLS);
    factors.a = open_feed(factors.a, factors.a_form);
    factors.b = open_feed(factors.b, factors.b_form);
    #pragma unroll 1
    for (int s = 0; s < STAGES; s++) copy_stage(stages + s * STAGE_SIZE, &factors, steps - s * DEPTH, false);
    AWAIT_COPIES(STAGES - 1);
    frame_stage(stages, &factors, steps);
    sync_warps();

    Cursor at = {load_fragments(stages, &factors, 0), 0, steps};
    // Once round the ring at a time, so that every place in it is a constant.
    while (wanted && inside && at.steps >= 2 * STAGES * DEPTH) {
        at.stage = 0;
        #pragma unroll
        for (int s = 0; s < STAGES; s++) multiply_stage(sums, stages, &factors, &at, wanted, true);
    }
    while (at.steps > 0) multiply_stage(sums, stages, &factors, &at, wanted, false);
}
