// Gram for GPUs. A group does one job, a set of tiles, on one share of the rows. It frames each element once on its way
// to local memory, so the tiles never see the data's type, layout or alignment. While one stage is multiplied, the next is
// being written and the one after that is in flight to registers.
//
// Column `job` of `jobs` lists the STAGED blocks of that job, and then each team's two places in that list; -1 is none.
// Loads are shared out as a grid of DOWN rows by ACROSS columns, with neighbours along a row if BY_ROWS is set.
#if BORDER
#include "stats/gram/tile_mma.h"
#else
#include "stats/gram/tile_portable.h"
#endif

#define ACROSS (THREADS / DOWN)
#define SLOTS ((WIDTH + ACROSS - 1) / ACROSS)
#define LOADS (DEPTH / DOWN)
#define LOAD_ROW (BY_ROWS ? LOCAL_ID / ACROSS : LOCAL_ID % DOWN)
#define LOAD_COL(slot) ((slot) * ACROSS + (BY_ROWS ? LOCAL_ID % ACROSS : LOCAL_ID / DOWN))

// One of the columns that a work-item stages. The ones and the padding read nothing, and get their value from the shift.
typedef struct {
    const __global datum *next;
    long step;
    real scale, shift;
    bool reads;
    datum values[LOADS];
} Feed;

INLINE Feed open_feed(BATCH, MATRIX(const wide, frame), const __global int *blocks, long side, int place, long first) {
    int block = place < STAGED * BLOCK ? blocks[place / BLOCK] : -1;
    long j = block >= 0 ? block * BLOCK + place % BLOCK : STAGED * BLOCK <= place && place < WIDTH ? side - WIDTH + place : side;
    Feed feed;
    feed.reads = j < VARIABLES;
    Column column = column_of(PASS_BATCH, feed.reads ? j : 0);
    feed.next = column.start + (first + LOAD_ROW) * column.step;
    feed.step = DOWN * column.step;
    feed.scale = feed.reads ? SCALE(j) : 0;
    feed.shift = feed.reads ? SHIFT(j) : j == VARIABLES ? -1 : 0;
    #pragma unroll
    for (int load = 0; load < LOADS; load++) feed.values[load] = 0;
    return feed;
}

// `rows` is how many of the share's rows are left from this stage on. A `whole` stage need not check it.
INLINE void read_stage(Feed feeds[SLOTS], int rows, const bool whole) {
    #pragma unroll
    for (int slot = 0; slot < SLOTS; slot++)
        #pragma unroll
        for (int load = 0; load < LOADS; load++) {
            if (feeds[slot].reads && (whole || LOAD_ROW + load * DOWN < rows)) feeds[slot].values[load] = *feeds[slot].next;
            feeds[slot].next += feeds[slot].step;
        }
}

INLINE void write_stage(__local real *stage, const Feed feeds[SLOTS], int rows, const bool whole) {
    #pragma unroll
    for (int slot = 0; slot < SLOTS; slot++) {
        if (LOAD_COL(slot) >= WIDTH) continue;
        #pragma unroll
        for (int load = 0; load < LOADS; load++) {
            int k = LOAD_ROW + load * DOWN;
            real z = fma((real)feeds[slot].values[load], feeds[slot].scale, -feeds[slot].shift);
            stage[k * PITCH + LOAD_COL(slot)] = whole || k < rows ? z : 0;
        }
    }
}

// Writes the stage that is in registers, and starts to read the next.
INLINE void advance(__local real *stage, Feed feeds[SLOTS], int rows) {
    if (rows >= 2 * DEPTH) {
        write_stage(stage, feeds, rows, true);
        read_stage(feeds, rows - DEPTH, true);
    } else {
        write_stage(stage, feeds, rows, false);
        read_stage(feeds, rows - DEPTH, false);
    }
}

INLINE Tile tile_of(const __global int *job, int team) {
    int row = job[STAGED + 2 * team], col = job[STAGED + 2 * team + 1];
    Tile tile = {row * BLOCK, col * BLOCK, row < 0 ? -1 : job[row] * BLOCK, row < 0 ? -1 : job[col] * BLOCK};
    return tile;
}

KERNEL_OF(THREADS) void gram(int again, long share_rows, long side, MATRIX(const int, jobs), BATCH, MATRIX(const wide, frame),
                             MATRIX(const int, flags), MATRIX(wide, partials)) {
    __local real stages[2 * DEPTH * PITCH] __attribute__((aligned(16)));
    if (again && !REFRAMED) return;
    // Neighbouring groups read the same rows, so that all but one find them in the cache.
    uint share = (uint)get_group_id(0) / (uint)COLS(jobs);
    const __global int *job = &AT(jobs, 0, (uint)get_group_id(0) % (uint)COLS(jobs));
    int lane = LOCAL_ID % TEAM, split = LOCAL_ID / (TEAM * TEAMS), rows = min(share_rows, ROWS(x) - share * share_rows);
    Tile tile = tile_of(job, LOCAL_ID / TEAM % TEAMS);

    Feed feeds[SLOTS];
    #pragma unroll
    for (int slot = 0; slot < SLOTS; slot++)
        feeds[slot] = open_feed(PASS_BATCH, PASS(frame), job, side, LOAD_COL(slot), share * share_rows);
    read_stage(feeds, rows, false);
    advance(stages, feeds, rows);

    int current = 0;
    for (int first = 0; first < rows; first += RUN * SPLITS) {
        Sums sums = {{{0}}};
        for (int done = first; done < min(rows, first + RUN * SPLITS); done += DEPTH) {
            sync_local();
            advance(stages + (DEPTH * PITCH - current), feeds, rows - done - DEPTH);
            if (tile.row >= 0) multiply_stage(&sums, stages + current, tile, lane, split);
            current = DEPTH * PITCH - current;
        }
        if (tile.row >= 0) add_sums(&AT(partials, 0, share * SPLITS + split), side, first == 0, &sums, tile, lane);
    }
}
