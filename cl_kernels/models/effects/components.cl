// What decides the degrees of freedom: the sets of levels that rows connect, and whether a factor is nested in a
// cluster. The rows are in one factor's order, and one is kept if its entry in `parts` is not zero.
#include "models/effects/levels.h"

// The kept row before kept row i in the same level, or else i.
INLINE long row_before(MATRIX(const uint, keys), MATRIX(const real, parts), long i) {
    for (long at = i - 1; at >= 0 && ITEM(keys, at) == ITEM(keys, i); at--)
        if (ITEM(parts, at) != 0) return at;
    return i;
}

// Adds the work-items' counts to `total`. Every work-item must call it.
INLINE void add_up(uint count, __local uint *scratch, MATRIX(uint, total)) {
    count = group_scan(count, scratch).y;
    if (LOCAL_ID == 0) atomic_add(&VALUE(total), count);
}

// `total` stays 0 if each level's rows are all of one cluster.
KERNEL void find_split_levels(long share, MATRIX(const uint, keys), MATRIX(const uint, order),
                              MATRIX(const real, parts), MATRIX(const uint, clusters), MATRIX(uint, total)) {
    __local uint scratch[SCAN_ROOM];
    OPEN_SHARE(share, LENGTH(keys));
    bool is_split = false;
    for (long i = first + LOCAL_ID; i < end && !is_split; i += GROUP)
        is_split = ITEM(parts, i) != 0
            && ITEM(clusters, ITEM(order, i)) != ITEM(clusters, ITEM(order, row_before(PASS(keys), PASS(parts), i)));
    add_up(is_split, scratch, PASS(total));
}

// A level's parent is never a later one, so the trees have no cycles whatever the order of the work.
INLINE uint root_of(MATRIX(uint, parents), uint level) {
    for (uint parent; (parent = atomic_or(&ITEM(parents, level), 0)) != level;) {
        uint above = atomic_or(&ITEM(parents, parent), 0);
        if (above != parent) atomic_min(&ITEM(parents, level), above);
        level = above;
    }
    return level;
}

// Joins the other factor's levels of neighbouring rows, for every `step`th row. Most need no atomic operation, since
// the `roots` of an earlier and sparser round show them to be joined.
KERNEL void join_levels(long share, int step, MATRIX(const uint, keys), MATRIX(const real, parts),
                        MATRIX(const uint, others), MATRIX(const uint, roots), MATRIX(uint, parents)) {
    OPEN_SHARE(share, LENGTH(keys));
    for (long i = first + LOCAL_ID * step; i < end; i += GROUP * step) {
        if (ITEM(parts, i) == 0) continue;
        uint a = ITEM(roots, ITEM(others, i)), b = ITEM(roots, ITEM(others, row_before(PASS(keys), PASS(parts), i)));
        while (a != b) {
            a = root_of(PASS(parents), a), b = root_of(PASS(parents), b);
            uint later = max(a, b);
            if (a != b && atomic_cmpxchg(&ITEM(parents, later), later, min(a, b)) == later) a = b;
        }
    }
}

// For the levels from `start` on.
KERNEL void find_roots(uint start, long count, MATRIX(uint, parents), MATRIX(uint, roots)) {
    if (GLOBAL_ID < count) ITEM(roots, start + GLOBAL_ID) = root_of(PASS(parents), start + GLOBAL_ID);
}

// Counts the levels from `start` on that have weight, and if there are `roots`, are their own.
KERNEL void count_roots(long share, uint start, long count, MATRIX(const real, level_weights),
                        MATRIX(const uint, roots), MATRIX(uint, total)) {
    __local uint scratch[SCAN_ROOM];
    OPEN_SHARE(share, count);
    uint found = 0;
    FOR_SHARE(level, start + first, start + end)
        found += ITEM(level_weights, level) > 0 && IN_ORDER(roots, level) == level;
    add_up(found, scratch, PASS(total));
}
