// Numbering the runs of equal rows among sorted `keys`, which have one or two columns.
#include "include/scan.h"

#define NUMBERED 8

INLINE uint starts_run(MATRIX(const uint, keys), long i) {
    long last = COLS(keys) - 1, before = max(i - 1, 0L);
    return (i == 0) | (AT(keys, i, 0) != AT(keys, before, 0)) | (AT(keys, i, last) != AT(keys, before, last));
}

KERNEL void count_runs(long share, MATRIX(const uint, keys), MATRIX(uint, counts)) {
    __local uint scratch[SCAN_ROOM];
    OPEN_SHARE(share, ROWS(keys));
    uint count = 0;
    #pragma unroll 4
    FOR_SHARE(i, first, end) count += starts_run(PASS(keys), i);
    count = group_scan(count, scratch).y;
    if (LOCAL_ID == 0) ITEM(counts, GROUP_ID) = count;
}

// `counts` has the runs that start before each share. Gives each row its run's number, and each run its key.
KERNEL void number_runs(long share, MATRIX(const uint, keys), MATRIX(const uint, counts), MATRIX(uint, numbers),
                        MATRIX(uint, distinct)) {
    __local uint scratch[SCAN_ROOM];
    OPEN_SHARE(share, ROWS(keys));
    uint earlier = ITEM(counts, GROUP_ID);
    do {
        long own = first + LOCAL_ID * NUMBERED;
        uint starts = 0;
        #pragma unroll
        for (int e = 0; e < NUMBERED; e++) starts |= own + e < end ? starts_run(PASS(keys), own + e) << e : 0;
        uint2 sums = group_scan(popcount(starts), scratch);
        uint started = earlier + sums.x;
        for (int e = 0; e < NUMBERED && own + e < end; e++) {
            if (starts >> e & 1) {
                for (int j = 0; j < COLS(keys); j++) AT(distinct, started, j) = AT(keys, own + e, j);
                started++;
            }
            ITEM(numbers, own + e) = started - 1;
        }
        earlier += sums.y, first += GROUP * NUMBERED;
    } while (first < end);
}
