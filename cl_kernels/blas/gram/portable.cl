// Gram for any GPU. The columns are cut into panels of BLOCKS blocks of OWN, and a job is a pair of panels. A work-item
// multiplies one block by another. On the diagonal, only the lower triangle of blocks has work-items; if there is just
// one panel, SPLITS of them take each pair, so that no width leaves the group idle.
//
// A group's partial sums lie as its work-items hold them. Needs SLICES: 1 for one panel, and otherwise 2.
#define OWN_ROWS OWN
#define OWN_COLS OWN
#define DOWN BLOCKS
#define ACROSS BLOCKS
#include "blas/gram/split.h"
#include "blas/tile/portable.h"

#define LINES (BLOCKS * OWN)
#define TRIANGLE (BLOCKS * (BLOCKS + 1) / 2)
#define GROUP_PARTIALS (OWN * OWN * THREADS)

#include "blas/gram/feed.h"

struct Hooks {
    Feed feeds[SLICES];
    bool is_diagonal;
    Column weights;
    datum weight;
    __global wide *partial;
};

INLINE void fetch_stage(Hooks *hooks, int steps) {
    #pragma unroll
    for (int s = 0; s < SLICES; s++)
        if (s == 0 || !hooks->is_diagonal) fetch_slice(&hooks->feeds[s], steps);
    if (!WEIGHTED) return;
    hooks->weight = LOCAL_ID < min(steps, DEPTH) ? *hooks->weights.start : 0;
    hooks->weights.start += DEPTH * hooks->weights.step;
}

INLINE void write_stage(const Hooks *hooks, __local real *stage, int steps) {
    #pragma unroll
    for (int s = 0; s < SLICES; s++) {
        if (s > 0 && hooks->is_diagonal) continue;
        if (steps >= DEPTH) write_slice(stage + s * RIGHT_SLICE, &hooks->feeds[s], DEPTH);
        else write_slice(stage + s * RIGHT_SLICE, &hooks->feeds[s], steps);
    }
    if (WEIGHTED && LOCAL_ID < DEPTH) stage[LOCAL_ID * LEFT_PITCH + WEIGHT_LINE] = hooks->weight;
}

#if REAL_BITS < WIDE_BITS
// Runs in f32 are for devices whose f64 is slow, so a partial sum's eight bytes hold a pair of f32.
typedef pair Partial;
INLINE Partial with_run(Partial old, real sum, real error) { return pair_add(old, (pair)(sum, error)); }
INLINE wide value_of(wide partial) { return (wide)as_float2(partial).x + (wide)as_float2(partial).y; }
#else
typedef wide Partial;
INLINE Partial with_run(Partial old, real sum, real error) { return old + sum; }
INLINE wide value_of(wide partial) { return partial; }
#endif

// A column's old values are all read before any is written, so that the reads overlap.
INLINE void store_sums(const Hooks *hooks, Sums *sums, bool is_first) {
    #pragma unroll
    for (int j = 0; j < OWN; j++) {
        __global Partial *to = (__global Partial *)hooks->partial + j * OWN * THREADS;
        Partial old[OWN];
        #pragma unroll
        for (int i = 0; i < OWN; i++) old[i] = is_first ? (Partial)0 : to[i * THREADS];
        #pragma unroll
        for (int i = 0; i < OWN; i++) to[i * THREADS] = with_run(old[i], sums->at[j][i], sums->errors[j][i]);
    }
}

// Column j's panel, its block there, and its place in the block.
INLINE int3 position_of(int j) {
    int line = j % LINES;
    return (int3)(j / LINES, line / PIECE % BLOCKS, line / (PIECE * BLOCKS) * PIECE + line % PIECE);
}

INLINE Partials partials_of(Split split, int i, int j) {
    int3 first = position_of(i), second = position_of(j);
    bool is_diagonal = first.x == second.x, swaps = is_diagonal && first.y < second.y;
    int3 row = swaps ? second : first, col = swaps ? first : second;
    int item = is_diagonal ? triangle_index(row.y, col.y) : col.y * BLOCKS + row.y;
    Partials own = {(long)triangle_index(row.x, col.x) * GROUP_PARTIALS + (col.z * OWN + row.z) * THREADS + item,
                    (long)split.jobs * GROUP_PARTIALS, TRIANGLE, split.shares};
    return own;
}

// Neighbouring groups read the same rows, so that all but one find them in the cache.
KERNEL_OF(THREADS) void gram_in_panels(Split split, GRAM) {
    __local real stages[2 * STAGE_SIZE] __attribute__((aligned(16)));
    __local real2 frames[SLICES][LINES];
    if (IS_SKIPPED) return;
    int share = (uint)GROUP_ID / split.jobs;
    int2 panels = SLICES == 1 ? (int2)0 : triangle_place((uint)GROUP_ID % split.jobs);
    long top = (long)share * split.share_rows;

    Hooks hooks;
    hooks.is_diagonal = panels.x == panels.y;
    hooks.weights = (Column){&ITEM(weights, top + LOCAL_ID), ROW_STRIDE(weights)};
    hooks.partial = &ITEM(partials, GROUP_ID * GROUP_PARTIALS + LOCAL_ID);
    #pragma unroll
    for (int s = 0; s < SLICES; s++)
        open_feed(&hooks.feeds[s], PASS_BATCH, PASS(frame), frames[s], top, (s == 0 ? panels.x : panels.y) * LINES);
    sync_local();

    int step = hooks.is_diagonal ? LOCAL_ID / TRIANGLE : LOCAL_ID / (BLOCKS * BLOCKS), row = step * LEFT_PITCH;
    int2 blocks = hooks.is_diagonal ? triangle_place(LOCAL_ID % TRIANGLE)
                                    : (int2)(LOCAL_ID % BLOCKS, LOCAL_ID / BLOCKS);
    Places places = {row + blocks.x * PIECE, row + blocks.y * PIECE + (hooks.is_diagonal ? 0 : RIGHT_SLICE),
                     row + WEIGHT_LINE, step >= SPLITS};
    multiply_tile(&hooks, stages, places, rows_of(split, share, ROWS(x)));
}
