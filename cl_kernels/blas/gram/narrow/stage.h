// The slices of Z that a group keeps in local memory, and the tiles of the Gram matrix that its warps own.
//
// The columns are cut into blocks of BLOCK, and a last BORDER of them that is no block. Padding after x puts the ones
// and as many targets as fit into the border. A stage holds DEPTH rows of STAGED blocks and the border, PITCH apart,
// and then their weights. A warp multiplies two staged blocks; there are TILES such tiles, and SPLITS warps on each,
// which share out a stage's rows. The work-items read the blocks as a grid DOWN rows deep.
//
// A job is a set of tiles. A column of `jobs` lists its STAGED blocks, and then each tile's two places in that list; -1
// is none. Each split of each share has a square of partial sums, row by row.
#include "blas/gram/split.h"

/// The columns in the narrow Gram kernel's border.
#define BORDER 8
#define THREADS (32 * TILES * SPLITS)
#define WEIGHTS_START (DEPTH * PITCH)
#define STAGE_SIZE (WEIGHTS_START + WEIGHTED * DEPTH)

// An empty `jobs` stands for one job with every tile, which spares narrow fits an upload.
typedef struct { const __global int *list; bool is_listed; long share, first_row; int rows; } Job;

// Neighbouring groups read the same rows, so that all but one find them in the cache.
INLINE Job job_of(MATRIX(const int, jobs), Split split, long rows) {
    uint share = (uint)GROUP_ID / split.jobs;
    Job job = {&AT(jobs, 0, (uint)GROUP_ID % split.jobs), COLS(jobs) > 0, share, (long)share * split.share_rows,
               rows_of(split, share, rows)};
    return job;
}

INLINE int block_at(Job job, int place) { return job.is_listed ? job.list[place] : place; }

// A warp's blocks: where they start in a stage, and in the padded columns. `row` is negative for a warp with no tile.
typedef struct { int staged_row, staged_col, row, col; } Tile;

INLINE Tile tile_of(Job job, int index) {
    int2 at = job.is_listed ? (int2)(job.list[STAGED + 2 * index], job.list[STAGED + 2 * index + 1])
                            : triangle_place(index);
    Tile tile = {at.x * BLOCK, at.y * BLOCK, at.x < 0 ? -1 : block_at(job, at.x) * BLOCK,
                 at.x < 0 ? -1 : block_at(job, at.y) * BLOCK};
    return tile;
}

INLINE int padding_of(Split split) { return max(split.side - split.features - max(split.targets + 1, BORDER), 0); }

// The column of Z that is `padded` among the padded ones, or one past the last if it is padding.
INLINE int column_from(Split split, int padded) {
    int j = padded - padding_of(split);
    return padded < split.features ? padded : j < split.features ? split.side : j;
}

// The column of Z at `place` in the staged blocks.
INLINE int column_at(Job job, Split split, int place) {
    int block = place < STAGED * BLOCK ? block_at(job, place / BLOCK) : -1;
    return block < 0 ? split.side : column_from(split, block * BLOCK + place % BLOCK);
}

// A work-item's (row, column) in a grid that is `down` rows deep. Neighbours go down it if BY_STEPS is set.
INLINE int2 grid_place(const int down) {
    const int across = THREADS / down;
    return BY_STEPS ? (int2)(LOCAL_ID % down, LOCAL_ID / down) : (int2)(LOCAL_ID / across, LOCAL_ID % across);
}

INLINE Partials partials_of(Split split, int i, int j) {
    long size = (long)split.side * split.side;
    int row = i + (i < split.features ? 0 : padding_of(split)), col = j + (j < split.features ? 0 : padding_of(split));
    Partials own = {(long)row * split.side + col, SPLITS * size, size, split.shares};
    return own;
}

INLINE wide value_of(wide partial) { return partial; }
