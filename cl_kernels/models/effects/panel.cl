// The rows' labels, apart from their data: sorting out each level's rows, and dropping singletons.
#include "models/effects/levels.h"

// A row of no weight gets NO_LEVEL. `taken_weights` may have no rows.
KERNEL void take_labels(long share, MATRIX(const datum, weights), MATRIX(const uint, codes), MATRIX(uint, taken),
                        MATRIX(real, taken_weights)) {
    OPEN_SHARE(share, LENGTH(codes));
    FOR_SHARE(i, first, end) {
        ITEM(taken, i) = WEIGHT_AT(i) > 0 ? min(ITEM(codes, i), NO_LEVEL - 1) : NO_LEVEL;
        if (LENGTH(taken_weights) > 0) ITEM(taken_weights, i) = WEIGHT_AT(i);
    }
}

// Where each level's rows start and end among a factor's sorted `keys`.
KERNEL void find_levels(long share, MATRIX(const uint, keys), MATRIX(uint, ranges)) {
    OPEN_SHARE(share, LENGTH(keys));
    FOR_SHARE(i, first, end) {
        uint key = ITEM(keys, i);
        if (key == NO_LEVEL) continue;
        if (i == 0 || ITEM(keys, i - 1) != key) AT(ranges, key, 0) = i;
        if (i == LENGTH(keys) - 1 || ITEM(keys, i + 1) != key) AT(ranges, key, 1) = i + 1;
    }
}

KERNEL void count_level_rows(MATRIX(const uint, ranges), MATRIX(uint, counts)) {
    if (GLOBAL_ID < LENGTH(counts)) ITEM(counts, GLOBAL_ID) = AT(ranges, GLOBAL_ID, 1) - AT(ranges, GLOBAL_ID, 0);
}

// Drops the row of each level that has only one, and follows a chain of levels that this leaves with one. The rows that
// remain once nothing more is dropped do not depend on the order. A work-item for each level.
KERNEL void drop_singletons(Starts starts, MATRIX(const uint, codes), MATRIX(const uint, orders),
                            MATRIX(const uint, ranges), MATRIX(uint, counts), MATRIX(uint, are_dropped),
                            MATRIX(uint, total)) {
    if (GLOBAL_ID >= LENGTH(counts) || atomic_or(&ITEM(counts, GLOBAL_ID), 0) != 1) return;
    uint level = GLOBAL_ID, dropped = 0;
    while (level != NO_LEVEL) {
        uint own = factor_of(starts, level), row = NO_LEVEL;
        for (uint at = AT(ranges, level, 0); at < AT(ranges, level, 1) && row == NO_LEVEL; at++)
            if (!atomic_xchg(&ITEM(are_dropped, AT(orders, at, own)), 1)) row = AT(orders, at, own);
        level = NO_LEVEL, dropped += row != NO_LEVEL;
        for (int factor = 0; factor < COLS(orders) && row != NO_LEVEL; factor++) {
            uint other = level_of(starts, factor, AT(codes, row, factor));
            if (atomic_dec(&ITEM(counts, other)) == 2) level = other;
        }
    }
    atomic_add(&VALUE(total), dropped);
}

KERNEL void clear_dropped(long share, MATRIX(const uint, are_dropped), MATRIX(real, weights)) {
    OPEN_SHARE(share, LENGTH(weights));
    FOR_SHARE(i, first, end) if (ITEM(are_dropped, i)) ITEM(weights, i) = 0;
}

// For the rows in a `factor`'s order: each one's part of its level's weight, times `sign`, and its other levels.
KERNEL void line_up(long share, int factor, real sign, Starts starts, MATRIX(const uint, codes),
                    MATRIX(const uint, keys), MATRIX(const uint, order), MATRIX(const real, weights),
                    MATRIX(const real, level_weights), MATRIX(real, parts), MATRIX(uint, others)) {
    OPEN_SHARE(share, LENGTH(order));
    FOR_SHARE(i, first, end) {
        long row = ITEM(order, i);
        real weight = ITEM(weights, row);
        ITEM(parts, i) = weight > 0 ? sign * weight / ITEM(level_weights, level_of(starts, factor, ITEM(keys, i))) : 0;
        for (int j = 0; j < COLS(others); j++) {
            int other = j + (j >= factor);
            AT(others, i, j) = weight > 0 ? level_of(starts, other, AT(codes, row, other)) : 0;
        }
    }
}
