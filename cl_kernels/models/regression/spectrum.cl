// Measures, judges and scales the directions of an eigendecomposition. A group for each.
#include "models/regression/columns.h"

/// What is known about one direction v of the scaled features.
typedef struct {
    /// ‖X·v‖².
    real value;
    /// The floors under that, from rounding the sums and from rounding the data.
    real sum_noise, data_noise;
    /// ‖v‖².
    real squares;
    /// The root of the value if the direction is kept, and infinity if it is dropped.
    real divisor;
    /// The features that are not constant, which is the same for all.
    real varying;
} Measure;

#define MEASURE(i) RECORD(Measure, measures, i)

// The directions ascend. The last `least_rank` are kept, and up to `max_rank` if they stand `margin` times the data's
// rounding above the sums' own. That is `sum_floor`, unless it is zero.
KERNEL void measure_directions(long least_rank, long max_rank, real margin, real sum_floor, MATRIX(const real, columns),
                               MATRIX(const real, values), MATRIX(const real, directions), MATRIX(real, measures)) {
    __local real scratch[GROUP];
    __local real2 pair_scratch[GROUP];
    long i = GROUP_ID, features = LENGTH(values), above = features - 1 - i;
    // Each real2 carries two unrelated sums.
    real2 noises = 0, counts = 0;
    FOR_SHARE(j, 0, features) {
        noises += (real2)(SUM_NOISE(j), DATA_NOISE(j)) * square(AT(directions, j, i));
        counts += (real2)(square(AT(directions, j, i)), UNIT(j) > 0);
    }
    real norm = one_norm(PASS(columns), features, scratch), value = ITEM(values, i);
    noises = group_plain_sum(noises, pair_scratch);
    counts = group_plain_sum(counts, pair_scratch);
    real from_sums = sum_floor > 0 ? sum_floor : norm * noises.x;
    bool is_kept = above < max_rank && (above < least_rank || value > from_sums + square(margin) * noises.y);
    Measure measure = {value, from_sums, noises.y, counts.x, is_kept ? sqrt(value) : INFINITY, counts.y};
    if (LOCAL_ID == 0) MEASURE(i) = measure;
}

// Writes the directions as rows, each over its divisor; or, to `whiten`, over the root of its value or of its floor.
KERNEL void divide_directions(flag whiten, MATRIX(const real, directions), MATRIX(const real, measures),
                              MATRIX(real, rows)) {
    Measure own = MEASURE(GROUP_ID);
    real divisor = whiten ? sqrt(fmax(own.value, own.sum_noise + own.data_noise)) : own.divisor;
    FOR_SHARE(j, 0, ROWS(directions)) AT(rows, GROUP_ID, j) = AT(directions, j, GROUP_ID) / divisor;
}
