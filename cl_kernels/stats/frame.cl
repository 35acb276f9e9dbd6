// Chooses each column's frame from a sample. A group for each column.
#include "include/group.h"
#include "stats/findings.h"

#define SAMPLE 63
#define SEARCHED_ROWS 1024

// A row of stratum s, at a place that varies from one to the next so that periodic data is not met in phase.
INLINE long sampled_row(long s, long count, long rows) {
    long start = s * rows / count, length = (s + 1) * rows / count - start;
    return start + (uint)(s * 2654435761u) % length;
}

// Stratum s's (value, weight), from the first row with weight near its sampled one; zeros if either is not finite.
INLINE real2 sampled_value(Column column, MATRIX(const datum, weights), long s, long count, long rows) {
    long i = sampled_row(s, count, rows), last = min(i + SEARCHED_ROWS, rows - 1);
    while (i < last && !(WEIGHT_AT(i) > 0)) i++;
    real value = column.start[i * column.step], weight = WEIGHT_AT(i);
    return weight > 0 && isfinite(weight) && isfinite(value) ? (real2)(value, weight) : (real2)0;
}

// The largest value that has at most half of the weight below it, or 0 if nothing has weight.
INLINE real weighted_median(const __local real2 *sample, int count, __local real *scratch) {
    real median = -INFINITY;
    sync_local();
    FOR_SHARE(s, 0, count) {
        real value = sample[s].x, excess = 0;
        for (int other = 0; other < count; other++)
            excess += (sample[other].x < value ? sample[other].y : -sample[other].y) / 64;
        if (excess <= 0 && sample[s].y > 0) median = fmax(median, value);
    }
    median = group_max(median, scratch);
    return isfinite(median) ? median : 0;
}

// The shift is the weighted median, which no outlier moves and which makes a constant column exactly zero. It is
// rounded to a grid near the spread, so that subtracting it keeps short numbers short and their products exact.
//
// Sums with `spare_bits`, more than the data has, can afford to shift a column only if its sample huddles far from
// zero. The data's own type then subtracts exactly from anything within a factor of two of the shift, and rounds a
// stray value by no more than it has rounded the others. Sums with `spare_range` need no scale.
KERNEL void survey(flag spare_bits, flag spare_range, BATCH, MATRIX(real, frame), MATRIX(int, findings),
                   MATRIX(int, reframed)) {
    __local real2 sample[SAMPLE];
    __local real scratch[GROUP];
    Column column = column_of(PASS_BATCH, GROUP_ID);
    int count = min(ROWS(x), (long)SAMPLE);
    real largest = 0, farthest = 0;
    FOR_SHARE(s, 0, count) {
        sample[s] = sampled_value(column, PASS(weights), s, count, ROWS(x));
        largest = fmax(largest, fabs(sample[s].x));
    }
    real scale = datum_scale(ilogb(unit_scale(group_max(largest, scratch))) * !spare_range);
    real median = weighted_median(sample, count, scratch) * scale;
    FOR_SHARE(s, 0, count) {
        real2 own = sample[s];
        sample[s] = (real2)(fabs(own.x * scale - median), own.y);
        if (own.y > 0) farthest = fmax(farthest, sample[s].x);
    }
    farthest = group_max(farthest, scratch);
    real spread = weighted_median(sample, count, scratch), steps = 8 * unit_scale(spread);
    if (LOCAL_ID == 0) {
        SCALE(GROUP_ID) = scale;
        real shift = spread > SMALLEST_NORMAL / EPSILON ? trunc(median * steps) / steps : median;
        SHIFT(GROUP_ID) = spare_bits && farthest > fabs(median) / 8 ? 0 : shift;
    }
    if (GLOBAL_ID == 0) {
        VALUE(reframed) = FOUND(ZERO_WEIGHTS) = 0;
        FOUND(BAD_COLUMN) = FOUND(BAD_WEIGHT) = INT_MAX;
    }
}
