// Gram for any GPU. A team is 4×4 work-items, each with a square of sums in registers. Each element is framed once on
// its way to local memory, and the next stage is in flight to registers while the current one is multiplied. There is
// no border.
#include "stats/gram/stage.h"

#define OWNED (BLOCK / 4)
#define ACROSS (THREADS / DOWN)
#define FEEDS ((STAGED * BLOCK + ACROSS - 1) / ACROSS)
#define LOADS (DEPTH / DOWN)

// A work-item's part of one column.
typedef struct { Column column; real2 frame; bool reads; datum values[LOADS]; } Feed;

INLINE Feed open_feed(BATCH, MATRIX(const wide, frame), long j, long first_row) {
    Feed feed = {column_of(PASS_BATCH, j < VARIABLES ? j : 0), frame_of(PASS(frame), j), j < VARIABLES, {0}};
    feed.column.start += (first_row + grid_place(DOWN).x) * feed.column.step;
    return feed;
}

// Starts to read the next stage. `rows` is how many of the share's rows are left from that stage on.
INLINE void read_stage(Feed feeds[FEEDS], int rows) {
    #pragma unroll
    for (int f = 0; f < FEEDS; f++)
        #pragma unroll
        for (int load = 0; load < LOADS; load++) {
            if (feeds[f].reads && grid_place(DOWN).x + load * DOWN < rows)
                feeds[f].values[load] = *feeds[f].column.start;
            feeds[f].column.start += DOWN * feeds[f].column.step;
        }
}

// The stage starts `done` rows into the share.
INLINE void write_stage(__local real *stage, const Feed feeds[FEEDS], MATRIX(const wide, roots), Job job, int done,
                        int rows) {
    #pragma unroll
    for (int f = 0; f < FEEDS; f++)
        #pragma unroll
        for (int load = 0; load < LOADS; load++) {
            int2 at = grid_place(DOWN) + (int2)(load * DOWN, f * ACROSS);
            real z = fma((real)feeds[f].values[load], feeds[f].frame.x, -feeds[f].frame.y);
            bool present = done + at.x < rows;
            if (present && LENGTH(roots) > 0) z = weigh(z, ITEM(roots, job.first_row + done + at.x));
            if (at.y < STAGED * BLOCK) stage[at.x * PITCH + at.y] = present ? z : 0;
        }
}

INLINE void multiply_stage(real sums[OWNED][OWNED], const __local real *a, const __local real *b) {
    #pragma unroll 2
    for (int k = 0; k < DEPTH; k += SPLITS)
        #pragma unroll
        for (int i = 0; i < OWNED; i++)
            #pragma unroll
            for (int j = 0; j < OWNED; j++) sums[i][j] = fma(a[k * PITCH + i], b[k * PITCH + j], sums[i][j]);
}

INLINE void add_sums(__global wide *corner, long side, bool start, real sums[OWNED][OWNED]) {
    #pragma unroll
    for (int i = 0; i < OWNED; i++)
        #pragma unroll
        for (int j = 0; j < OWNED; j++) add_run(corner + i * side + j, sums[i][j], start);
}

KERNEL_OF(THREADS) void gram(int again, long share_rows, long side, MATRIX(const int, jobs), BATCH,
                             MATRIX(const wide, frame), MATRIX(const int, flags), MATRIX(wide, partials)) {
    __local real stages[2 * STAGE_SIZE] __attribute__((aligned(16)));
    Job job = job_of(PASS(jobs), share_rows, ROWS(x));
    Tile tile = tile_of(job, LOCAL_ID / TEAM % TEAMS);
    int split = LOCAL_ID / (TEAM * TEAMS), own_row = LOCAL_ID % TEAM / 4 * OWNED, own_col = LOCAL_ID % 4 * OWNED;
    int rows = again && !REFRAMED ? 0 : job.rows, current = 0;

    Feed feeds[FEEDS];
    #pragma unroll
    for (int f = 0; f < FEEDS; f++)
        feeds[f] = open_feed(PASS_BATCH, PASS(frame), column_at(job, f * ACROSS + grid_place(DOWN).y, side),
                             job.first_row);
    read_stage(feeds, rows);
    write_stage(stages, feeds, PASS(roots), job, 0, rows);
    for (int first = 0; first < rows; first += RUN * SPLITS) {
        real sums[OWNED][OWNED] = {{0}};
        for (int done = first; done < min(rows, first + RUN * SPLITS); done += DEPTH) {
            sync_local();
            read_stage(feeds, rows - done - DEPTH);
            const __local real *row = stages + current + split * PITCH;
            if (tile.row >= 0) multiply_stage(sums, row + tile.staged_row + own_row, row + tile.staged_col + own_col);
            current = STAGE_SIZE - current;
            write_stage(stages + current, feeds, PASS(roots), job, done + DEPTH, rows);
        }
        long corner = (tile.row + own_row) * side + tile.col + own_col;
        if (tile.row >= 0) add_sums(&AT(partials, corner, job.share * SPLITS + split), side, first == 0, sums);
    }
}
