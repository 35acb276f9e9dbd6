// Sorts each column of `run` by radix, least digit first. A work-item for each. Unless `loads` is empty, its columns
// move with them.
#include "include/real.h"

#define DIGIT_BITS 11
#define BUCKETS (1 << DIGIT_BITS)
#define DIGITS ((REAL_BITS + DIGIT_BITS - 1) / DIGIT_BITS)

// Of an unsigned number that sorts as x does.
INLINE int digit_of(real x, int digit) {
#if REAL_BITS == 64
    ulong key = as_ulong(x) ^ (as_long(x) >> 63 | LONG_MIN);
#else
    uint key = as_uint(x) ^ (as_int(x) >> 31 | INT_MIN);
#endif
    return key >> digit * DIGIT_BITS & (BUCKETS - 1);
}

// The result is in the spare arrays.
KERNEL void sort_columns(MATRIX(real, run), MATRIX(real, loads), MATRIX(real, spare), MATRIX(real, spare_loads)) {
    int length = ROWS(run), places[DIGITS][BUCKETS] = {0};
    bool is_loaded = ROWS(loads) > 0;
    __global real *from = &AT(run, 0, GROUP_ID), *from_loads = &AT(loads, 0, GROUP_ID);
    __global real *to = &AT(spare, 0, GROUP_ID), *to_loads = &AT(spare_loads, 0, GROUP_ID);
    for (int i = 0; i < length; i++) {
        #pragma unroll
        for (int digit = 0; digit < DIGITS; digit++) places[digit][digit_of(from[i], digit)]++;
    }
    for (int digit = 0; digit < DIGITS; digit++) {
        int *place = places[digit];
        if (place[digit_of(from[0], digit)] == length) continue;
        for (int bucket = 0, next = 0; bucket < BUCKETS; bucket++) {
            int count = place[bucket];
            place[bucket] = next;
            next += count;
        }
        for (int i = 0; i < length; i++) {
            int at = place[digit_of(from[i], digit)]++;
            to[at] = from[i];
            if (is_loaded) to_loads[at] = from_loads[i];
        }
        __global real *done = to, *done_loads = to_loads;
        to = from, to_loads = from_loads, from = done, from_loads = done_loads;
    }
    if (from == &AT(spare, 0, GROUP_ID)) return;
    for (int i = 0; i < length; i++) to[i] = from[i];
    for (int i = 0; i < ROWS(loads); i++) to_loads[i] = from_loads[i];
}
