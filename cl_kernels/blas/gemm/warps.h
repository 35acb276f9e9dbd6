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
#define QUADS (STEP / 4)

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

typedef struct { real2 a[QUADS][SQUARES_DOWN], b[QUADS][SQUARES_ACROSS]; } Fragments;

// The operands of a tile.
typedef struct { Operand a, b; Form a_form, b_form; } Factors;

INLINE Fragments load_fragments(const __local real *stage, const Factors *factors, int first_step) {
    int2 line = warp_corner() + lane_corner().x;
    Fragments f;
    #pragma unroll
    for (int q = 0; q < QUADS; q++) {
        int step = get_local_id(0) % 4;
        #pragma unroll
        for (int i = 0; i < SQUARES_DOWN; i++) f.a[q][i] = load_pair(stage, factors->a_form, (int2)(line.x, step), (int2)(16 * i, first_step + 4 * q));
        #pragma unroll
        for (int j = 0; j < SQUARES_ACROSS; j++)
            f.b[q][j] = load_pair(stage + RIGHT_SLICE, factors->b_form, (int2)(line.y, step), (int2)(16 * j, first_step + 4 * q));
    }
    return f;
}

INLINE void multiply_fragments(Sums *sums, Fragments f) {
    #pragma unroll
    for (int i = 0; i < SQUARES_DOWN; i++)
        #pragma unroll
        for (int j = 0; j < SQUARES_ACROSS; j++) {
            double2 a = convert_double2(f.a[0][i]), b = convert_double2(f.b[0][j]);
#if STEP == 4
            warp_multiply(sums->at[i][j][0], a, b.x);
            warp_multiply(sums->at[i][j][1], a, b.y);
#else
            double2 a2 = convert_double2(f.a[1][i]), b2 = convert_double2(f.b[1][j]);
            warp_multiply8(sums->at[i][j][0], a, a2, b.x, b2.x);
            warp_multiply8(sums->at[i][j][1], a, a2, b.y, b2.y);
#endif
        }
}

INLINE void copy_stage(__local real *stage, Factors *factors, int steps) {
    if (steps >= DEPTH && factors->a.lines >= TILE_ROWS && factors->b.lines >= TILE_COLS) {
        copy_slice(stage, &factors->a, factors->a_form, steps, true);
        copy_slice(stage + RIGHT_SLICE, &factors->b, factors->b_form, steps, true);
    } else if (steps > 0) {
        copy_slice(stage, &factors->a, factors->a_form, steps, false);
        copy_slice(stage + RIGHT_SLICE, &factors->b, factors->b_form, steps, false);
    }
    commit_copies();
}

// Adds `steps` terms to the sums. The next fragments load while the current ones multiply, across the barrier too. A
// warp that is not `wanted` only helps to copy.
INLINE void multiply_tile(Sums *sums, __local real *stages, Factors factors, int steps, const bool wanted) {
    factors.a = open_feed(factors.a, factors.a_form);
    factors.b = open_feed(factors.b, factors.b_form);
    #pragma unroll 1
    for (int s = 0; s < STAGES; s++) copy_stage(stages + s * STAGE_SIZE, &factors, steps - s * DEPTH);
    AWAIT_COPIES(STAGES - 1);
    sync_warps();

    Fragments next = load_fragments(stages, &factors, 0);
    for (int current = 0; steps > 0; steps -= DEPTH) {
        #pragma unroll
        for (int step = STEP; step <= DEPTH; step += STEP) {
            Fragments now = next;
            int spent = current;
            if (step == DEPTH) {
                AWAIT_COPIES(STAGES - 2);
                sync_warps();
                current = current == (STAGES - 1) * STAGE_SIZE ? 0 : current + STAGE_SIZE;
            }
            next = load_fragments(stages + current, &factors, step % DEPTH);
            if (wanted) multiply_fragments(sums, now);
            if (step == DEPTH) copy_stage(stages + spent, &factors, steps - STAGES * DEPTH);
        }
    }
}
