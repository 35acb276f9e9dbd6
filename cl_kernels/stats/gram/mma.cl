// Gram on NVIDIA's f64 matrix units. A ring of STAGES stages of raw data is in flight, and each warp frames its own
// operands in registers. Framing once on the way in does less work but is slower: f64 arithmetic shares a pipe with the
// matrix units, so the warps that frame wait on the warps that multiply, and then the other way round. It takes no
// weights.
#include "stats/gram/copy_mma.h"
#include "stats/gram/tile_mma.h"

#define STEPS (DEPTH / (4 * SPLITS))

// The next step's elements load while this step's multiply, across the barrier too.
INLINE void multiply_share(__local datum *stages, Job job, Tile tile, long side, BATCH, MATRIX(const double, frame),
                           __global double *partial, const bool diagonal) {
    Feed feeds[FEEDS];
    open_feeds(feeds, job, side, PASS_BATCH);
    for (int s = 0; s < STAGES; s++) copy_stage(stages + s * STAGE_SIZE, feeds, job, s * DEPTH, PASS_BATCH);
    // A team with no tile keeps step on the first block.
    bool idle = tile.row < 0;
    if (idle) tile = (Tile){0, 0, 0, 0};
    int lane = LOCAL_ID % TEAM, own_row = LOCAL_ID / (TEAM * TEAMS) * 4 + lane % 4, current = 0;
    Frames frames = load_frames(PASS(frame), side, tile, lane, diagonal);
    AWAIT_COPIES(STAGES - 1);
    sync_warps();

    Elements next = load_elements(stages + own_row * PITCH, tile, lane, diagonal);
    for (int first = 0; first < job.rows; first += RUN * SPLITS) {
        Sums sums = {{{0}}};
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
                next = load_elements(stages + current + ((step + 1) % STEPS * 4 * SPLITS + own_row) * PITCH, tile,
                                     lane, diagonal);
                multiply_fragments(&sums, now, tile, diagonal);
                if (step == STEPS - 1) copy_stage(stages + spent, feeds, job, done + STAGES * DEPTH, PASS_BATCH);
            }
        }
        if (!idle) add_sums(partial, side, first == 0, &sums, tile, lane, diagonal);
    }
}

KERNEL_OF(THREADS) void gram(int again, long share_rows, long side, MATRIX(const int, jobs), BATCH,
                             MATRIX(const wide, frame), MATRIX(const int, flags), MATRIX(wide, partials)) {
    __local datum stages[STAGES * STAGE_SIZE] __attribute__((aligned(16)));
    if (again && !REFRAMED) return;
    for (int i = LOCAL_ID; i < STAGES * STAGE_SIZE; i += THREADS) stages[i] = 0;
    sync_local();
    Job job = job_of(PASS(jobs), share_rows, ROWS(x));
    Tile tile = tile_of(job, LOCAL_ID / TEAM % TEAMS);
    __global double *partial = &AT(partials, 0, job.share * SPLITS + LOCAL_ID / (TEAM * TEAMS));
    if (STAGED == 1 || tile.row == tile.col)
        multiply_share(stages, job, tile, side, PASS_BATCH, PASS(frame), partial, true);
    else multiply_share(stages, job, tile, side, PASS_BATCH, PASS(frame), partial, false);
}
