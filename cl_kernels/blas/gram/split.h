// What the Gram kernels share. They split K: the rows are cut into shares and the lower triangle into jobs, and a group
// does one job on one share. It sums runs of RUN rows in `real`, and adds each run to partial sums of its own.
#include "blas/gram/batch.h"

/// How the work is split.
typedef struct {
    /// The first `whole` jobs take all of the rows, and the others `shares` shares of `share_rows`.
    int jobs, whole, shares, share_rows;
    /// The columns of the kernel's tiles, padding included.
    int side;
    /// The columns of x and of y.
    int features, targets;
} Split;

/// What a Gram kernel takes. It does nothing if `only_if` has an element and it is zero.
#define GRAM BATCH, MATRIX(const wide, frame), MATRIX(const int, only_if), MATRIX(wide, partials)
#define IS_SKIPPED (LENGTH(only_if) > 0 && !VALUE(only_if))

INLINE int rows_of(Split split, int share, long rows) {
    return min(rows - (long)share * split.share_rows, (long)split.share_rows);
}

// A lower triangle, numbered row by row.
INLINE int triangle_index(int row, int col) { return row * (row + 1) / 2 + col; }

INLINE int2 triangle_place(int index) {
    int2 place = (int2)(0, index);
    while (place.y > place.x) place.y -= ++place.x;
    return place;
}

// Column j's (scale, shift). The ones and the padding are never read; as zeros, they get their value from the shift.
INLINE real2 frame_of(MATRIX(const wide, frame), long j) {
    return j < ROWS(frame) ? (real2)((real)SCALE(j), (real)SHIFT(j))
        : (real2)((real)0, (real)(j == ROWS(frame) ? -1 : 0));
}

// The partial sums of one entry: for each of `shares`, SPLITS of them.
typedef struct { long first, next_share, next_split; int shares; } Partials;

// Each kernel says where it leaves those of entry (i, j), for i ≥ j, and what one is worth.
INLINE Partials partials_of(Split split, int i, int j);
INLINE wide value_of(wide partial);
