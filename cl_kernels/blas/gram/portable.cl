// Gram for any GPU. The columns are cut into panels of BLOCKS blocks of OWN, and a job is a pair of panels. A work-item
// multiplies one block by another. Four neighbours, a quad, take two blocks by two, which halves the traffic from local
// memory. On the diagonal, only the lower triangle has quads; if there is just one panel, SPLITS of them take each
// place, so that no width leaves the group idle.
//
// With several panels, a border of up to 2·PIECE columns may follow the last. It is the second slice of the jobs on the
// diagonal, and one more row of their triangles. So the targets and the ones need no panel of their own.
//
// A group's partial sums lie as its work-items hold them. Needs SLICES: 1 for one panel, and otherwise 2.
#define OWN_ROWS OWN
#define OWN_COLS OWN
#define DOWN BLOCKS
#define ACROSS BLOCKS
#include "blas/gram/split.h"
#include "blas/tile/portable.h"

#define LINES (BLOCKS * OWN)
#define BORDER_LINES (2 * PIECE)
#define QUADS (BLOCKS / 2)
// The work-items on the diagonal, in one split.
#define TRIANGLE (4 * triangle_index(QUADS + SLICES - 1, 0))
#define GROUP_PARTIALS (OWN * OWN * THREADS)

#include "blas/gram/feed.h"

struct Hooks {
    Feed feeds[SLICES];
    bool is_diagonal;
    Column weights;
    datum weight;
    __global wide *partial;
};

INLINE void fetch_stage(Hooks *hooks, int steps, const bool is_first) {
    fetch_slice(&hooks->feeds[0], steps, LINES, is_first);
    if (SLICES > 1 && hooks->is_diagonal) fetch_slice(&hooks->feeds[SLICES - 1], steps, BORDER_LINES, is_first);
    else if (SLICES > 1) fetch_slice(&hooks->feeds[SLICES - 1], steps, LINES, is_first);
    if (!WEIGHTED) return;
    hooks->weight = LOCAL_ID < min(steps, DEPTH) ? *hooks->weights.start : 0;
    hooks->weights.start += DEPTH * hooks->weights.step;
}

INLINE void write_slices(const Hooks *hooks, __local real *stage, int steps) {
    write_slice(stage, &hooks->feeds[0], steps, LINES);
    if (SLICES > 1 && hooks->is_diagonal)
        write_slice(stage + RIGHT_SLICE, &hooks->feeds[SLICES - 1], steps, BORDER_LINES);
    else if (SLICES > 1) write_slice(stage + RIGHT_SLICE, &hooks->feeds[SLICES - 1], steps, LINES);
}

INLINE void write_stage(const Hooks *hooks, __local real *stage, int steps) {
    if (steps >= DEPTH) write_slices(hooks, stage, DEPTH);
    else write_slices(hooks, stage, steps);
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
    int3 row = position_of(i), col = position_of(j);
    // The border's blocks count on from those of the diagonal job's panel.
    int panels = split.side / LINES;
    if (col.x == panels) col = (int3)(0, BLOCKS + col.y, col.z);
    if (row.x == panels) row = (int3)(col.x, BLOCKS + row.y, row.z);
    bool is_diagonal = row.x == col.x;
    if (is_diagonal && row.y < col.y) {
        int3 lower = col;
        col = row, row = lower;
    }
    int quad = is_diagonal ? triangle_index(row.y / 2, col.y / 2) : row.y / 2 * QUADS + col.y / 2;
    int item = 4 * quad + 2 * (row.y % 2) + col.y % 2;
    Partials own = {(long)triangle_index(row.x, col.x) * GROUP_PARTIALS + (col.z * OWN + row.z) * THREADS + item,
                    (long)split.jobs * GROUP_PARTIALS, TRIANGLE, split.shares};
    return own;
}

// Where the work-item's operands are in a stage.
INLINE Places places_of(bool is_diagonal) {
    int each = is_diagonal ? TRIANGLE : BLOCKS * BLOCKS, step = LOCAL_ID / each, quad = LOCAL_ID % each / 4;
    int2 quads = is_diagonal ? triangle_place(quad) : (int2)(quad / QUADS, QUADS + quad % QUADS);
    // Quads count on from the first slice into the second.
    int left = quads.x / QUADS * RIGHT_SLICE + (quads.x % QUADS * 2 + LOCAL_ID / 2 % 2) * PIECE;
    int right = quads.y / QUADS * RIGHT_SLICE + (quads.y % QUADS * 2 + LOCAL_ID % 2) * PIECE;
    Places places = {step * LEFT_PITCH + left, step * LEFT_PITCH + right, step * LEFT_PITCH + WEIGHT_LINE,
                     step >= SPLITS};
    return places;
}

// Neighbouring groups read the same rows, so that all but one find them in the cache.
CAPPED_KERNEL(THREADS) void gram_in_panels(Split split, GRAM) {
    __local real stages[2 * STAGE_SIZE] __attribute__((aligned(16)));
    __local real2 frames[SLICES][LINES];
    if (IS_SKIPPED) return;
    int share = (uint)GROUP_ID / split.jobs;
    int2 panels = SLICES == 1 ? (int2)0 : triangle_place((uint)GROUP_ID % split.jobs);
    long top = (long)share * split.share_rows;
    bool is_diagonal = panels.x == panels.y;
    int2 lefts = (int2)(panels.x * LINES, is_diagonal ? split.side : panels.y * LINES);

    Hooks hooks;
    hooks.is_diagonal = is_diagonal;
    hooks.weights = (Column){&ITEM(weights, top + LOCAL_ID), ROW_STRIDE(weights)};
    hooks.partial = &ITEM(partials, GROUP_ID * GROUP_PARTIALS + LOCAL_ID);
    #pragma unroll
    for (int s = 0; s < SLICES; s++)
        open_feed(&hooks.feeds[s], PASS_BATCH, PASS(frame), frames[s], top, s == 0 ? lefts.x : lefts.y);
    // The border's blocks have more lines than are ever written.
    for (int e = LOCAL_ID; e < (SLICES - 1) * 2 * STAGE_SIZE; e += THREADS) stages[e] = 0;
    sync_local();
    multiply_tile(&hooks, stages, places_of(is_diagonal), rows_of(split, share, ROWS(x)));
}
