// Prefix sums of counts, for kernels in which each group has a share of a long list.
#include "include/kernel.h"

#define SCAN_ROOM (GROUP + 16)

// The group's share is from `first` to before `end`.
#define OPEN_SHARE(share, length) long first = GROUP_ID * (share), end = min(first + (share), (long)(length))

// The sum of the earlier work-items' `count`, and of all. Every work-item must call it.
INLINE uint2 group_scan(uint count, __local uint *scratch) {
#if GROUP == 1
    return (uint2)(0, count);
#else
    scratch[LOCAL_ID] = count;
    sync_local();
    if (LOCAL_ID < 16) {
        uint sum = 0;
        for (int e = 0; e < 16; e++) {
            uint next = scratch[16 * LOCAL_ID + e];
            scratch[16 * LOCAL_ID + e] = sum;
            sum += next;
        }
        scratch[GROUP + LOCAL_ID] = sum;
    }
    sync_local();
    uint before = scratch[LOCAL_ID], total = 0;
    for (int e = 0; e < 16; e++) before += e < LOCAL_ID / 16 ? scratch[GROUP + e] : 0, total += scratch[GROUP + e];
    sync_local();
    return (uint2)(before, total);
#endif
}

// Entry i of an `order` of rows. One of no length leaves them as they are.
#define IN_ORDER(order, i) (LENGTH(order) > 0 ? (long)ITEM(order, i) : (long)(i))
