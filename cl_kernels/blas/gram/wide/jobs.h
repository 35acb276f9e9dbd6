// How a wide Gram matrix is shared out on NVIDIA's matrix units.
//
// x is cut into blocks of SIDE columns, and there is a job for each pair of blocks in the lower triangle. The border,
// [y | 1], has at most BORDER_SIDE columns. A job on the diagonal has no use for its upper corner, and multiplies the
// border by its block there: half of the block in each BORDER_SIDE rows.
//
// The first `whole` jobs, which fill the device evenly, have a group each. A group's partial sums are a square, row by
// row. After the last group's come those of the border by itself, BORDER_SHARES for each entry.
#define SPLITS 1
#include "blas/gram/split.h"

/// The columns in a block of the wide Gram kernel.
#define SIDE 128
/// The most columns in its border.
#define BORDER_SIDE 32
/// The groups that sum each product of two columns of the border.
#define BORDER_SHARES 128

INLINE long border_start(Split split) {
    return (long)(split.whole + (split.jobs - split.whole) * split.shares) * SIDE * SIDE;
}

// Groups of one share lie together, so that all but one find its rows in the cache.
INLINE Partials partials_of(Split split, int i, int j) {
    int job = triangle_index(i / SIDE, j / SIDE), row = i % SIDE, col = j % SIDE;
    if (i >= split.features) {
        job = triangle_index(j / SIDE, j / SIDE);
        row = col / (SIDE / 2) * BORDER_SIDE + i - split.features;
        col |= SIDE / 2;
    }
    Partials of_x = {((long)job * SIDE + row) * SIDE + col, (long)(split.jobs - split.whole) * SIDE * SIDE, 0,
                     job < split.whole ? 1 : split.shares};
    Partials of_border = {border_start(split) + triangle_index(i - split.features, j - split.features) * BORDER_SHARES,
                          1, 0, BORDER_SHARES};
    return j < split.features ? of_x : of_border;
}

INLINE wide value_of(wide partial) { return partial; }
