// The slices of Z that a GPU group keeps in local memory, and the tiles of the Gram matrix that its teams own.
//
// The columns are cut into blocks of BLOCK, and a last BORDER of them that is no block. A stage holds DEPTH rows of
// STAGED blocks and the border. A team of TEAM work-items multiplies two staged blocks; there are TEAMS such tiles, and
// SPLITS teams on each, which share out a stage's rows. A stage's rows are PITCH apart. The work-items read the blocks
// as a grid DOWN rows deep, with neighbours along a row if BY_ROWS is set. src/stats/gram/staged.rs chooses all of
// these.
//
// A group does one job, a set of tiles, on one share of the rows. A column of `jobs` lists the job's STAGED blocks, and
// then each team's two places in that list; -1 is none.
#include "stats/batch.h"

#define THREADS (TEAM * TEAMS * SPLITS)
#define STAGE_SIZE (DEPTH * PITCH)

// An empty `jobs` stands for one job with every tile, which spares narrow fits an upload.
typedef struct { const __global int *list; bool is_listed; long share, first_row; int rows; } Job;

// Neighbouring groups read the same rows, so that all but one find them in the cache.
INLINE Job job_of(MATRIX(const int, jobs), long share_rows, long rows) {
    uint group = GROUP_ID, count = max(COLS(jobs), 1L), share = group / count;
    Job job = {&AT(jobs, 0, group % count), COLS(jobs) > 0, share, share * share_rows,
               min(share_rows, rows - share * share_rows)};
    return job;
}

INLINE int block_at(Job job, int place) { return job.is_listed ? job.list[place] : place; }

// A team's blocks: where they start in a stage, and in the Gram matrix. `row` is negative for a team with no tile.
typedef struct { int staged_row, staged_col, row, col; } Tile;

INLINE Tile tile_of(Job job, int team) {
    int row = 0, col = team;
    while (col > row) col -= ++row;
    if (job.is_listed) {
        row = job.list[STAGED + 2 * team];
        col = job.list[STAGED + 2 * team + 1];
    }
    Tile tile = {row * BLOCK, col * BLOCK, row < 0 ? -1 : block_at(job, row) * BLOCK,
                 row < 0 ? -1 : block_at(job, col) * BLOCK};
    return tile;
}

// The column of Z at `place` in the staged blocks, or `side`, which is past the last, if there is none.
INLINE long column_at(Job job, int place, long side) {
    int block = place < STAGED * BLOCK ? block_at(job, place / BLOCK) : -1;
    return block < 0 ? side : block * BLOCK + place % BLOCK;
}

// A work-item's (row, column) in a grid that is `down` rows deep.
INLINE int2 grid_place(const int down) {
    const int across = THREADS / down;
    return BY_ROWS ? (int2)(LOCAL_ID / across, LOCAL_ID % across) : (int2)(LOCAL_ID % down, LOCAL_ID / down);
}

// Column j's (scale, shift). The ones and the padding are never read; as zeros, they get their value from the shift.
INLINE real2 frame_of(MATRIX(const wide, frame), long j) {
    return j < ROWS(frame) ? (real2)((real)SCALE(j), (real)SHIFT(j))
        : (real2)((real)0, (real)(j == ROWS(frame) ? -1 : 0));
}

// Adds a run's sum to its partial, or starts the partial with it.
INLINE void add_run(__global wide *partial, real sum, bool start) { *partial = start ? (wide)sum : *partial + sum; }
