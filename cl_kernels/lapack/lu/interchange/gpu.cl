// Row interchanges on a GPU, GROUP of them at once. A work-item traces the two rows of one interchange back through
// them all, which tells it where their final contents are now.
#include "lapack/lu/interchange/order.h"

/// The columns whose rows a GPU's group moves at a time.
#define MOVED_COLUMNS 8

INLINE int before(int row, int2 pair) { return row == pair.x ? pair.y : row == pair.y ? pair.x : row; }

KERNEL void interchange(Interchanges all, MATRIX(const int, pivots), MATRIX(real, a)) {
    __local int2 pairs[GROUP];
    long start = share_start(all, COLS(a), GROUP_ID), end = share_start(all, COLS(a), GROUP_ID + 1);
    for (int done = 0; done < all.count; done += GROUP) {
        int count = min(all.count - done, GROUP);
        int2 to = interchange_of(all, done + min(LOCAL_ID, count - 1), ROWS(a), PASS(pivots)), from = to;
        pairs[LOCAL_ID] = to;
        sync_global();
        #pragma unroll 8
        for (int k = count - 1; k >= 0; k--) from = (int2)(before(from.x, pairs[k]), before(from.y, pairs[k]));
        sync_local();
        for (long col = start; col < end; col += MOVED_COLUMNS) {
            int cols = LOCAL_ID < count ? min(end - col, (long)MOVED_COLUMNS) : 0;
            real own[MOVED_COLUMNS], partner[MOVED_COLUMNS];
            #pragma unroll
            for (int c = 0; c < MOVED_COLUMNS; c++) {
                own[c] = c < cols ? AT(a, from.x, column_of(all, col + c)) : 0;
                partner[c] = c < cols ? AT(a, from.y, column_of(all, col + c)) : 0;
            }
            sync_global();
            #pragma unroll
            for (int c = 0; c < MOVED_COLUMNS; c++) {
                if (c < cols) AT(a, to.x, column_of(all, col + c)) = own[c];
                if (c < cols) AT(a, to.y, column_of(all, col + c)) = partner[c];
            }
        }
    }
}
