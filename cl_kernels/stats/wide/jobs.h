// How a wide Gram matrix is shared out. src/stats/gram/wide.rs chooses the numbers.
//
// x is cut into blocks of SIDE columns, and there is a job for each pair of blocks in the lower triangle. The border,
// [y | 1], has at most BORDER_SIDE columns. A job on the diagonal has no use for its upper corner, and multiplies the
// border by its block there: half of the block in each BORDER_SIDE rows.
//
// The first `whole` jobs, which fill the device evenly, have a group each. The rest have `shares` groups each, of
// `share_rows` rows. A group leaves its sums, row by row, in its own column of `partials`.
#include "stats/batch.h"

#define SIDE 128
#define BORDER_SIDE 32

typedef struct { int blocks, whole, shares, share_rows; } Sharing;

INLINE int job_at(int row_block, int col_block) { return row_block * (row_block + 1) / 2 + col_block; }
INLINE int job_count(Sharing s) { return job_at(s.blocks, 0); }

// Groups of one share lie together, so that all but one find its rows in the cache.
INLINE int group_of(Sharing s, int job, int share) { return job + share * (job_count(s) - s.whole); }
