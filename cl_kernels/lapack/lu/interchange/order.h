// What the variants of `interchange` share. It makes row k of `a` change places with row `pivots(k)`, for each k of a
// range in turn. The groups share out the columns.
#include "include/real.h"

/// The `count` interchanges from `first` on, which spare the `spared` columns from `first` on. The pivots give
/// the first row the number `origin`.
typedef struct { int first, count, origin, spared; flag backwards; } Interchanges;

// The rows of the interchange that is made kth. A pivot that names no row moves nothing.
INLINE int2 interchange_of(Interchanges all, int k, long rows, MATRIX(const int, pivots)) {
    int row = all.first + (all.backwards ? all.count - 1 - k : k), partner = ITEM(pivots, row) - all.origin;
    return (int2)(row, 0 <= partner && partner < rows ? partner : row);
}

// Columns are counted without those that are spared.
INLINE long column_of(Interchanges all, long j) { return j < all.first ? j : j + all.spared; }
INLINE long share_start(Interchanges all, long cols, long group) { return (cols - all.spared) * group / GROUP_COUNT; }
