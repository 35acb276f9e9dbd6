// Making, merging and thinning summaries.
#include "binning/summary.h"

// Defines `name`, which gives the sum of the earlier work-items' x, and leaves the sum of all in `total`.
#define DEFINE_GROUP_SCAN(name, type, add)                                       \
    INLINE type name(type x, __local type *scratch, type *total) {               \
        scratch[LOCAL_ID] = x;                                                   \
        sync_local();                                                            \
        for (int reach = 1; reach < GROUP; reach *= 2) {                         \
            if (LOCAL_ID >= reach) x = add(scratch[LOCAL_ID - reach], x);        \
            sync_local();                                                        \
            scratch[LOCAL_ID] = x;                                               \
            sync_local();                                                        \
        }                                                                        \
        type earlier = LOCAL_ID > 0 ? scratch[LOCAL_ID - 1] : (type)0;           \
        *total = scratch[GROUP - 1];                                             \
        sync_local();                                                            \
        return earlier;                                                          \
    }
DEFINE_GROUP_SCAN(scan_counts, int, add_sat)
DEFINE_GROUP_SCAN(scan_weights, pair, pair_add)

// Where a work-item's share of `length` indices starts.
INLINE int share_start(int length, int item) { return (long)length * item / GROUP; }

// Replaces each column of `loads` by its running totals. A group for each.
KERNEL void total_loads(MATRIX(real, loads)) {
    __local pair scratch[GROUP];
    __global real *column = &AT(loads, 0, GROUP_ID);
    int first = share_start(ROWS(loads), LOCAL_ID), end = share_start(ROWS(loads), LOCAL_ID + 1);
    pair sum = 0, total;
    for (int i = first; i < (GROUP > 1 ? end : 0); i++) sum = pair_add(sum, pair_of(column[i]));
    sum = scan_weights(sum, scratch, &total);
    for (int i = first; i < end; i++) {
        sum = pair_add(sum, pair_of(column[i]));
        column[i] = sum.x;
    }
}

// Walks over this work-item's share of `s` in the longest steps that leave gaps of at most `gap`, or with a negative
// one to each distinct value. Counts up to `most` of the values that it lands on, and writes them if `writes`.
INLINE int walk(Summary s, real gap, int most, bool writes, __global real *values, __global real4 *ranks) {
    int i = share_start(s.length, LOCAL_ID), stop = share_start(s.length, LOCAL_ID + 1), count = 0;
    // A run of ties belongs to the share that it starts in.
    if (i > 0 && i < stop) i = end_of_ties(s, i - 1);
    for (; i < stop && count < most; count++) {
        int end = end_of_ties(s, i), far = end;
        if (writes) values[count] = s.values[i], ranks[count] = ranks_from(below(s, i), up_to(s, end - 1));
        if (gap >= 0 && end < stop) {
            // The next share's first value is kept, so there is no need to look further. So is the very last.
            real reach = up_to(s, end - 1).x + gap;
            GALLOP(far, end + 1, min(stop + 1, s.length), below(s, at).x > reach);
            far -= 1;
        }
        i = far;
        if (far > end && s.values[far - 1] == s.values[far]) BISECT(i, end, far, s.values[at] >= s.values[far]);
    }
    return count;
}

// Keeps every distinct value of `s` if it has them all and they are no more than `max_bin`. Otherwise keeps enough that
// no gap is above `tolerance` times the weight, unless it already was.
INLINE void thin(Summary s, bool is_whole, int max_bin, real tolerance, __local int *scratch, SKETCH(, out)) {
    int j = GROUP_ID, length, room = ROWS(out_values);
    int first = scan_counts(is_whole ? walk(s, -1, max_bin + 1, false, 0, 0) : 0, scratch, &length);
    is_whole = is_whole && length <= max_bin;
    real gap = is_whole ? -1 : tolerance * weight_of(s);
    first = scan_counts(walk(s, gap, room, false, 0, 0), scratch, &length);
    walk(s, gap, room - first, true, &AT(out_values, 0, j) + first, RANKS_OF(out, j) + first);
    if (LOCAL_ID == 0) LENGTH_OF(out, j) = min(length, room), IS_WHOLE(out, j) = is_whole;
}

#define PASS_SKETCH(s) PASS(s##_values), PASS(s##_ranks), PASS(s##_states)

// Summarises each column of a sorted run, with `totals` from `total_loads` unless that is empty. A group for each.
KERNEL void summarise(int max_bin, real tolerance, MATRIX(const real, run), MATRIX(const real, totals), SKETCH(, out)) {
    __local int scratch[GROUP];
    const __global real *values = &AT(run, 0, GROUP_ID);
    Summary s = {ROWS(totals) > 0 ? TOTALLED : COUNTED, values, &AT(totals, 0, GROUP_ID), 0};
    s.length = count_below(values, ROWS(run), INFINITY);
    thin(s, true, max_bin, tolerance, scratch, PASS_SKETCH(out));
}

// A group for each feature.
KERNEL void thin_sketch(int max_bin, real tolerance, SKETCH(const, in), SKETCH(, out)) {
    __local int scratch[GROUP];
    thin(SUMMARY_OF(in, GROUP_ID), IS_WHOLE(in, GROUP_ID), max_bin, tolerance, scratch, PASS_SKETCH(out));
}

// A group for each feature.
KERNEL void copy_sketch(SKETCH(const, in), SKETCH(, out)) {
    long j = GROUP_ID;
    FOR_SHARE(i, 0, LENGTH_OF(in, j))
        AT(out_values, i, j) = AT(in_values, i, j), RANKS_OF(out, j)[i] = RANKS_OF(in, j)[i];
    if (LOCAL_ID == 0) LENGTH_OF(out, j) = LENGTH_OF(in, j), IS_WHOLE(out, j) = IS_WHOLE(in, j);
}

// Puts the entries of a and b in one order. A value that both have comes twice, with the same ranks. Each feature has
// `groups` groups.
KERNEL void merge_sketches(int groups, SKETCH(const, a), SKETCH(const, b), SKETCH(, out)) {
    int j = (int)GROUP_ID / groups, part = (int)GROUP_ID % groups;
    Summary first = SUMMARY_OF(a, j), second = SUMMARY_OF(b, j);
    int length = first.length + second.length;
    for (int k = part * GROUP + LOCAL_ID; k < length; k += groups * GROUP) {
        bool is_first = k < first.length;
        Summary own = is_first ? first : second, other = is_first ? second : first;
        int i = is_first ? k : k - first.length, less = count_below(other.values, other.length, own.values[i]);
        int not_more = less + (less < other.length && other.values[less] == own.values[i]);
        int to = i + (is_first ? less : not_more);
        AT(out_values, to, j) = own.values[i];
        RANKS_OF(out, j)[to] = ranks_from(pair_add(below(own, i), below(other, less)),
                                          pair_add(up_to(own, i), up_to(other, not_more - 1)));
    }
    if (part == 0 && LOCAL_ID == 0) LENGTH_OF(out, j) = length, IS_WHOLE(out, j) = IS_WHOLE(a, j) && IS_WHOLE(b, j);
}
