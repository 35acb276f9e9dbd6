// gemm on NVIDIA's f64 matrix units. Needs what the engine does, and each operand's BY_STEPS and CHUNK.
#define TRANSFORMS 0
#include "blas/gemm/product.h"
#include "blas/tile/mma.h"

// The warp's part of C.
struct Hooks { Output c; real alpha, beta; };

// Stores a lane's part of one column of squares. The old values are all read before any is written, so that the reads
// overlap. If `whole`, every element is wanted, and the lane's two rows are one aligned pair.
INLINE void store_squares(Output c, real alpha, const Sums *sums, real beta, int j, const bool whole) {
    real2 results[4][SQUARES_DOWN];
    #pragma unroll
    for (int col = 0; col < 4; col++)
        #pragma unroll
        for (int i = 0; i < SQUARES_DOWN; i++) {
            real2 product = JOIN(convert_, JOIN(REAL, 2))(lane_column(sums, i, j, col)), old = 0;
            if (whole && beta != 0) old = beta * ((const __global real2 *)place_in(c, 0, col))[8 * i];
            results[col][i] = whole ? fma((real2)alpha, product, old)
                                    : (real2)(result_at(c, alpha, product.x, beta, 16 * i, col),
                                              result_at(c, alpha, product.y, beta, 16 * i + 1, col));
        }
    #pragma unroll
    for (int col = 0; col < 4; col++)
        #pragma unroll
        for (int i = 0; i < SQUARES_DOWN; i++) {
            if (whole) ((__global real2 *)place_in(c, 0, col))[8 * i] = results[col][i];
            if (!whole) store_at(c, results[col][i].x, 16 * i, col);
            if (!whole) store_at(c, results[col][i].y, 16 * i + 1, col);
        }
}

INLINE void store_sums(const Hooks *hooks, const Sums *sums, bool is_first) {
    Output own = hooks->c;
    bool paired = own.next_row == 1 && own.next_col % 2 == 0 && (size_t)own.start % sizeof(real2) == 0;
    #pragma unroll
    for (int j = 0; j < SQUARES_ACROSS; j++) {
        Output lane = output_from(own, lane_corner().x, lane_corner().y + 16 * j);
        if (paired && all_wanted(own, OWN_ROWS, OWN_COLS))
            store_squares(lane, hooks->alpha, sums, hooks->beta, j, true);
        else store_squares(lane, hooks->alpha, sums, hooks->beta, j, false);
    }
}

KERNEL_OF(THREADS) void gemm(PRODUCT) {
    __local real stages[STAGES * STAGE_SIZE] __attribute__((aligned(128)));
    Task task = task_of(PASS_PRODUCT, GROUP_ID, TILE_ROWS, TILE_COLS);
    if (!any_wanted(task.c, TILE_ROWS, TILE_COLS)) return;
    Factors factors = {task.a, task.b, {TILE_ROWS, TILE_ROWS, A_BY_STEPS, A_CHUNK},
                       {TILE_COLS, TILE_COLS, B_BY_STEPS, B_CHUNK}, warp_corner(), (int2)(0, RIGHT_SLICE)};
    Hooks hooks = {output_from(task.c, warp_corner().x, warp_corner().y), alpha, beta};
    if (any_wanted(hooks.c, OWN_ROWS, OWN_COLS)) multiply_tile(&hooks, stages, factors, task.steps, true);
    else multiply_tile(&hooks, stages, factors, task.steps, false);
}
