// The tile engine for any GPU. Slices of DEPTH steps pass through two stages of local memory: the next is fetched into
// registers while the current one is multiplied.
//
// A stage has SLICES slices: one of DOWN·OWN_ROWS lines and, unless that serves both operands, one of ACROSS·OWN_COLS.
// A work-item multiplies OWN_ROWS by OWN_COLS of those lines, at one in every SPLITS steps. With COMPENSATED set, it
// keeps the rounding errors too, which nearly doubles the precision at a tenth of the speed.
#include "blas/tile/operand.h"

#ifndef COMPENSATED
#define COMPENSATED 0
#endif

// A work-item's lines come in pieces of 16 bytes, which lie side by side with its neighbours'.
#if REAL_BITS == 64
#define PIECE 2
#else
#define PIECE 4
#endif
typedef JOIN(REAL, PIECE) Piece;

// How far line i of a work-item's is from its first, if `neighbours` share a slice.
INLINE int own_line(int i, int neighbours) { return i / PIECE * neighbours * PIECE + i % PIECE; }

// The padding keeps stores along the steps off one bank. In the first slice, it starts with the step's weight.
#define PITCH(lines) ((lines) + PIECE)
#define LEFT_PITCH PITCH(DOWN * OWN_ROWS)
#define RIGHT_PITCH PITCH(ACROSS * OWN_COLS)
#define WEIGHT_LINE (DOWN * OWN_ROWS)
#define RIGHT_SLICE (DEPTH * LEFT_PITCH)
#define STAGE_SIZE (RIGHT_SLICE + (SLICES - 1) * DEPTH * RIGHT_PITCH)

typedef struct { real at[OWN_COLS][OWN_ROWS], errors[OWN_COLS][OWN_ROWS]; } Sums;

// Where a work-item's first lines and first weight are in a stage. One that is idle only helps to load.
typedef struct { int left, right, weight; bool is_idle; } Places;

// Hook: starts to read the next stage into registers. The tile has `steps` from that stage on, perhaps none. The
// first stage should take the general path: with a second copy of the fast one, NVIDIA's loop is a sixth slower.
INLINE void fetch_stage(Hooks *hooks, int steps, const bool is_first);
// Hook: writes what was fetched, with zeros past the last step. A step of no weight must be finite.
INLINE void write_stage(const Hooks *hooks, __local real *stage, int steps);
// Hook: takes the sums of a run.
INLINE void store_sums(const Hooks *hooks, Sums *sums, bool is_first);

INLINE void add_product(Sums *sums, int i, int j, real left, real weight, real right) {
    real weighted = WEIGHTED ? left * weight : left;
#if COMPENSATED
    pair product = two_product(weighted, right), sum = two_sum(sums->at[j][i], product.x);
    if (WEIGHTED) product.y = fma(two_product(left, weight).y, right, product.y);
    sums->at[j][i] = sum.x;
    sums->errors[j][i] += sum.y + product.y;
#else
    sums->at[j][i] = fma(weighted, right, sums->at[j][i]);
#endif
}

INLINE void multiply_stage(Sums *sums, const __local real *stage, Places places) {
    #pragma unroll
    for (int k = 0; k < DEPTH; k += SPLITS) {
        union { Piece pieces[OWN_ROWS / PIECE]; real at[OWN_ROWS]; } left;
        union { Piece pieces[OWN_COLS / PIECE]; real at[OWN_COLS]; } right;
        real weight = WEIGHTED ? stage[places.weight + k * LEFT_PITCH] : 1;
        #pragma unroll
        for (int i = 0; i < OWN_ROWS / PIECE; i++)
            left.pieces[i] = ((const __local Piece *)(stage + places.left + k * LEFT_PITCH))[i * DOWN];
        #pragma unroll
        for (int j = 0; j < OWN_COLS / PIECE; j++)
            right.pieces[j] = ((const __local Piece *)(stage + places.right + k * RIGHT_PITCH))[j * ACROSS];
        // Every other column runs upwards, so that each product shares an operand with the one before.
        #pragma unroll
        for (int e = 0; e < OWN_COLS * OWN_ROWS; e++) {
            int j = e / OWN_ROWS, i = j % 2 == 0 ? e % OWN_ROWS : OWN_ROWS - 1 - e % OWN_ROWS;
            add_product(sums, i, j, left.at[i], weight, right.at[j]);
        }
    }
#if COMPENSATED
    // Errors that were left to grow would drift in their turn.
    #pragma unroll
    for (int e = 0; e < OWN_COLS * OWN_ROWS; e++) {
        pair sum = two_sum(sums->at[e / OWN_ROWS][e % OWN_ROWS], sums->errors[e / OWN_ROWS][e % OWN_ROWS]);
        sums->at[e / OWN_ROWS][e % OWN_ROWS] = sum.x;
        sums->errors[e / OWN_ROWS][e % OWN_ROWS] = sum.y;
    }
#endif
}

// Multiplies `steps` terms, in `stages`, which has room for two, and stores the sums.
INLINE void multiply_tile(Hooks *hooks, __local real *stages, Places places, int steps) {
    int stage = 0;
    bool is_first = true;
    fetch_stage(hooks, steps, true);
    do {
        Sums sums = {{{0}}, {{0}}};
        for (int last = RUN ? max(steps - RUN * SPLITS / DEPTH * DEPTH, 0) : 0; steps > last;) {
            write_stage(hooks, stages + stage, steps);
            sync_local();
            steps -= DEPTH;
            fetch_stage(hooks, steps, false);
            if (!places.is_idle) multiply_stage(&sums, stages + stage, places);
            stage = STAGE_SIZE - stage;
        }
        if (!places.is_idle) store_sums(hooks, &sums, is_first);
        is_first = false;
    } while (RUN && steps > 0);
}
