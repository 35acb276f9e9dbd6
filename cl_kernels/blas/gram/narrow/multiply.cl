// Gram for narrow data on NVIDIA's f64 matrix units. It is the one product that has a loop of its own: the engine's
// square tile is mostly padding at these widths, and `clflow tune` times the two side by side.
//
// A ring of STAGES stages of raw data is in flight, and each warp frames its own operands in registers. Framing once on
// the way in does less work but is slower: f64 arithmetic shares a pipe with the matrix units, so the warps that frame
// wait on the warps that multiply, and then the other way round.
#include "blas/gram/narrow/copy.h"
#include "blas/gram/narrow/tile.h"

#define STEPS (DEPTH / (4 * SPLITS))

// The next step's elements load while this step's multiply, across the barrier too.
INLINE void multiply_share(__local datum *stages, Job job, Tile tile, Split split, BATCH, MATRIX(const double, frame),
                           __global double *partial, const bool diagonal) {
    Feed feeds[FEEDS];
    open_feeds(feeds, job, split, PASS_BATCH);
    for (int s = 0; s < STAGES; s++) copy_stage(stages + s * STAGE_SIZE, feeds, job, s * DEPTH, PASS(weights));
    // A warp with no tile keeps step on the first block.
    bool idle = tile.row < 0;
    if (idle) tile = (Tile){0, 0, 0, 0};
    int own_row = LOCAL_ID / (32 * TILES) * 4 + lane_step(), current = 0;
    Frames frames = load_frames(PASS(frame), split, tile, diagonal);
    AWAIT_COPIES(STAGES - 1);
    sync_warps();

    Elements next = load_elements(stages, own_row, tile, diagonal);
    for (int first = 0; first < job.rows; first += RUN * SPLITS) {
        Sums sums = {{{{{0}}}}, {0}};
        for (int done = first; done < min(job.rows, first + RUN * SPLITS); done += DEPTH) {
            #pragma unroll
            for (int step = 0; step < STEPS; step++) {
                Fragments now = frame_elements(next, &frames, done + step * 4 * SPLITS + own_row < job.rows, diagonal);
                int spent = current;
                if (step == STEPS - 1) {
                    AWAIT_COPIES(STAGES - 2);
                    sync_warps();
                    current = current == (STAGES - 1) * STAGE_SIZE ? 0 : current + STAGE_SIZE;
                }
                next = load_elements(stages + current, (step + 1) % STEPS * 4 * SPLITS + own_row, tile, diagonal);
                multiply_fragments(&sums, now, tile, diagonal);
                if (step == STEPS - 1) copy_stage(stages + spent, feeds, job, done + STAGES * DEPTH, PASS(weights));
            }
        }
        if (!idle) store_sums(partial, split.side, first == 0, &sums, tile, diagonal);
    }
}

KERNEL_OF(THREADS) void gram_narrow(Split split, MATRIX(const int, jobs), GRAM) {
    __local datum stages[STAGES * STAGE_SIZE] __attribute__((aligned(16)));
    if (IS_SKIPPED) return;
    for (int i = LOCAL_ID; i < STAGES * STAGE_SIZE; i += THREADS) stages[i] = 0;
    sync_local();
    Job job = job_of(PASS(jobs), split, ROWS(x));
    Tile tile = tile_of(job, LOCAL_ID / 32 % TILES);
    long square = job.share * SPLITS + LOCAL_ID / (32 * TILES);
    __global double *partial = &ITEM(partials, square * split.side * split.side);
    if (STAGED == 1 || tile.row == tile.col)
        multiply_share(stages, job, tile, split, PASS_BATCH, PASS(frame), partial, true);
    else multiply_share(stages, job, tile, split, PASS_BATCH, PASS(frame), partial, false);
}
