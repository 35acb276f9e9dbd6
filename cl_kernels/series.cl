// Updates of one tile each, run in turn by one group, so that a graph makes one launch of them all.
#include "ops/update.h"

// src/runtime/merge.rs launches it, so it is declared in a way that gets no generated launcher.
#define KERNEL_OF_SERIES KERNEL

// An update's values, and which of the buffers are its x and y.
typedef struct { Update u; int x, y; } SeriesEntry;

#define PICK(n) ((n) < 4 ? ((n) < 2 ? ((n) == 0 ? b0 : b1) : (n) == 2 ? b2 : b3) \
                         : (n) < 6 ? ((n) == 4 ? b4 : b5) : (n) == 6 ? b6 : b7)

KERNEL_OF_SERIES void series(const __global SeriesEntry *entries, long count,
                             __global real *b0, __global real *b1, __global real *b2, __global real *b3,
                             __global real *b4, __global real *b5, __global real *b6, __global real *b7) {
    for (long step = 0; step < count; step++) {
        const __global SeriesEntry *it = entries + step;
        update_tile(it->u.tiles, it->u.how, it->u.alpha, PICK(it->x), it->u.x, PICK(it->y), it->u.y);
        sync_global();
    }
}
