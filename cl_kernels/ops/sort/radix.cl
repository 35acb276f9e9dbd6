// One pass of a stable radix sort. Each group counts the digits in its share, the counts are summed along the shares,
// and each group then moves its keys to their places. Keys above `most` count as that.
#include "include/scan.h"

/// The most bits in a digit.
enum { CPU_DIGIT_BITS = 11, GPU_DIGIT_BITS = 9 };
#define MOST_DIGITS (1 << (GROUP == 1 ? CPU_DIGIT_BITS : GPU_DIGIT_BITS))
#define MASKS (GROUP / 32)

// `counts` has a column for each digit, with a row for each share and one for the total.
#define DIGIT(key) (min(key, most) >> shift & ((uint)COLS(counts) - 1))

KERNEL void count_digits(long share, uint most, int shift, MATRIX(const uint, keys), MATRIX(uint, counts)) {
    __local uint own[MOST_DIGITS];
    OPEN_SHARE(share, LENGTH(keys));
    FOR_SHARE(digit, 0, COLS(counts)) own[digit] = 0;
    sync_local();
    #pragma unroll 4
    FOR_SHARE(i, first, end) {
        if (GROUP == 1) own[DIGIT(ITEM(keys, i))]++;
        else atomic_inc(&own[DIGIT(ITEM(keys, i))]);
    }
    sync_local();
    FOR_SHARE(digit, 0, COLS(counts)) AT(counts, GROUP_ID, digit) = own[digit];
}

// Replaces each count by the sum of those above it. A group for each column.
KERNEL void sum_counts(MATRIX(uint, counts)) {
    __local uint scratch[SCAN_ROOM];
    long shares = ROWS(counts) - 1, each = (shares + GROUP - 1) / GROUP;
    long first = LOCAL_ID * each, end = min(first + each, shares);
    uint own = 0;
    for (long i = first; i < end; i++) own += AT(counts, i, GROUP_ID);
    uint2 sums = group_scan(own, scratch);
    for (long i = first; i < end; i++) {
        uint count = AT(counts, i, GROUP_ID);
        AT(counts, i, GROUP_ID) = sums.x;
        sums.x += count;
    }
    if (LOCAL_ID == 0) AT(counts, shares, GROUP_ID) = sums.y;
}

// Where the share's first key of each digit goes.
INLINE void find_places(__local uint *places, MATRIX(const uint, counts), __local uint *scratch) {
    int digits = COLS(counts), first = LOCAL_ID * (MOST_DIGITS / GROUP), end = min(first + MOST_DIGITS / GROUP, digits);
    uint own = 0;
    for (int digit = first; digit < end; digit++) own += AT(counts, ROWS(counts) - 1, digit);
    uint before = group_scan(own, scratch).x;
    for (int digit = first; digit < end; digit++) {
        places[digit] = before + AT(counts, GROUP_ID, digit);
        before += AT(counts, ROWS(counts) - 1, digit);
    }
}

// A column of `moved` is a key and its row. Side by side, they cost one scattered write.
KERNEL void move_keys(long share, uint most, int shift, MATRIX(const uint, keys), MATRIX(const uint, order),
                      MATRIX(const uint, counts), MATRIX(uint, moved)) {
    __local uint places[MOST_DIGITS], scratch[SCAN_ROOM];
    OPEN_SHARE(share, LENGTH(keys));
    find_places(places, PASS(counts), scratch);
#if GROUP == 1
    for (long i = first; i < end; i++) {
        uint key = ITEM(keys, i), place = places[DIGIT(key)]++;
        RECORD(uint2, moved, place) = (uint2)(key, IN_ORDER(order, i));
    }
#else
    // For each digit, a bit for each work-item that holds it. Those before its own give a work-item its place.
    __local uint holders[MASKS][MOST_DIGITS];
    FOR_SHARE(digit, 0, COLS(counts))
        for (int mask = 0; mask < MASKS; mask++) holders[mask][digit] = 0;
    int own_mask = LOCAL_ID / 32;
    uint own_bit = 1U << LOCAL_ID % 32;
    long i = first + LOCAL_ID;
    uint next_key = ITEM(keys, min(i, end - 1)), next_row = IN_ORDER(order, min(i, end - 1));
    do {
        uint key = next_key, row = next_row, digit = DIGIT(key), before = 0, all = 0;
        bool is_held = i < end;
        i += GROUP;
        next_key = ITEM(keys, min(i, end - 1)), next_row = IN_ORDER(order, min(i, end - 1));
        sync_local();
        if (is_held) atomic_or(&holders[own_mask][digit], own_bit);
        sync_local();
        #pragma unroll
        for (int mask = 0; mask < MASKS; mask++) {
            uint bits = holders[mask][digit];
            before += popcount(bits & (mask < own_mask ? UINT_MAX : mask == own_mask ? own_bit - 1 : 0));
            all += popcount(bits);
        }
        uint place = places[digit] + before;
        bool clears = (holders[own_mask][digit] & (own_bit - 1)) == 0;
        sync_local();
        if (is_held) {
            RECORD(uint2, moved, place) = (uint2)(key, row);
            if (clears) holders[own_mask][digit] = 0;
            if (before == 0) places[digit] = place + all;
        }
    } while (i - LOCAL_ID < end);
#endif
}
