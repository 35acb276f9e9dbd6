// The two ends of a pass that measures the data along many directions of the scaled features.
//
// The data X and the directions V are each split into a head and a tail, after Ozaki, Ogita, Oishi and Rump. The heads
// are so short that a plain matrix product of them is exact. The rest is small, so X·V gains as many bits as they have.
#include "blas/gram/batch.h"
#include "include/tiles.h"
#include "models/regression/columns.h"

/// The rows that a group splits.
#define SPLIT_ROWS 32
#define ROW_LANES (GROUP == 1 ? 1 : GROUP / SPLIT_ROWS)

/// How a feature is brought to about unit length: it becomes value·factor - centre, exactly.
typedef struct { real factor, centre; } Standard;

// Adding and subtracting this rounds a number up to `largest` to a head, for sums of `terms` products.
INLINE real rounder(real largest, long terms) {
    int bits = (MANTISSA_BITS - (64 - (int)clz(terms - 1))) / 2;
    return ldexp((real)1.5f, MANTISSA_BITS - bits) / unit_scale(largest);
}

// (head, tail).
INLINE real2 split_at(pair value, real rounder) {
    real head = (value.x + rounder) - rounder;
    return (real2)(head, (value.x - head) + value.y);
}

INLINE pair standard_entry(MATRIX(const real, columns), MATRIX(const real, directions), long j, long k) {
    return two_product(AT(directions, j, k), UNIT(j) * unit_scale(UNIT(j)));
}

// Writes each feature's `Standard`, and each direction in those units as its head over its tail over itself. A group
// for each direction.
KERNEL void split_directions(flag centred, COLUMNS, MATRIX(const real, directions), MATRIX(real, standards),
                             MATRIX(real, split)) {
    __local real scratch[GROUP];
    long k = GROUP_ID, features = ROWS(directions);
    real largest = 0;
    FOR_SHARE(j, 0, features) largest = fmax(largest, fabs(standard_entry(PASS(columns), PASS(directions), j, k).x));
    real to_head = rounder(group_max(largest, scratch), features);
    FOR_SHARE(j, 0, features) {
        pair entry = standard_entry(PASS(columns), PASS(directions), j, k);
        real2 parts = split_at(entry, to_head);
        AT(split, j, k) = parts.x;
        AT(split, features + j, k) = parts.y;
        AT(split, 2 * features + j, k) = entry.x;
        real power = UNIT(j) > 0 ? 1 / unit_scale(UNIT(j)) : 0;
        Standard standard = {FACTOR(j) * power, centred ? MEAN(m, j).x * power : 0};
        if (k == 0) RECORD(Standard, standards, j) = standard;
    }
}

INLINE pair standard_value(MATRIX(const datum, x), MATRIX(const real, standards), long i, long j) {
    return two_sum(AT(x, i, j) * RECORD(Standard, standards, j).factor, -RECORD(Standard, standards, j).centre);
}

// Writes each row as its heads and then its tails.
KERNEL void split_rows(MATRIX(const datum, x), MATRIX(const real, standards), MATRIX(real, split)) {
    __local real largest[GROUP];
    int lane = LOCAL_ID % ROW_LANES;
    for (int row = 0; row < SPLIT_ROWS; row += GROUP / ROW_LANES) {
        long i = GROUP_ID * SPLIT_ROWS + row + LOCAL_ID / ROW_LANES;
        int features = i < ROWS(x) ? COLS(x) : 0;
        real own = 0;
        #pragma unroll 8
        for (int j = lane; j < features; j += ROW_LANES) {
            real size = fabs(standard_value(PASS(x), PASS(standards), i, j).x);
            own = size > own ? size : own;
        }
        largest[LOCAL_ID] = own;
        sync_local();
        for (int other = 0; other < ROW_LANES; other++) own = fmax(own, largest[LOCAL_ID - lane + other]);
        real to_head = rounder(own, COLS(x));
        #pragma unroll 8
        for (int j = lane; j < features; j += ROW_LANES) {
            real2 parts = split_at(standard_value(PASS(x), PASS(standards), i, j), to_head);
            AT(split, i, j) = parts.x;
            AT(split, i, features + j) = parts.y;
        }
    }
}

// The cross-products in their own units, with `blank` on the diagonal for a column of zeros.
KERNEL void plain_cross_products(Tiles tiles, flag centred, real blank, MOMENTS(m), MATRIX(real, products)) {
    FOR_EACH(i, j, products, tiles) {
        real product = ldexp(cross_product(PASS_MOMENTS(m), i, j, centred).x, (int)(EXPONENT(m, i) + EXPONENT(m, j)));
        AT(products, i, j) = i == j && product == 0 ? blank : product;
    }
}
