// Chooses each column's frame from a sample, and chooses again if the sample misled. A group for each column.
#include "include/group.h"
#include "include/pair.h"
#include "stats/batch.h"

#define SAMPLE 63
#define SEARCHED_ROWS 1024

// As `unit_scale`, within the data type's range. Runs of a wider type than the data have room for any square, unscaled.
INLINE real datum_scale(real magnitude) {
    if (RUN_BITS > DATA_BITS) return 1;
    return clamp(unit_scale(magnitude), ldexp((real)1, 2 - DATUM_MAX_EXPONENT), ldexp((real)1, DATUM_MAX_EXPONENT - 2));
}

// A row of stratum s, at a place that varies from one to the next so that periodic data is not met in phase.
INLINE long sampled_row(long s, long count, long rows) {
    long start = s * rows / count, length = (s + 1) * rows / count - start;
    return start + (uint)(s * 2654435761u) % length;
}

// The median of the `present` finite values, or 0 if there are none. The rest are +infinity.
INLINE real median_of(const __local real *values, int count, int present, __local real *result) {
    sync_local();
    for (int s = LOCAL_ID; s < count; s += GROUP) {
        int rank = 0;
        for (int other = 0; other < count; other++)
            rank += values[other] < values[s] || (values[other] == values[s] && other < s);
        if (rank == present / 2) *result = present > 0 ? values[s] : 0;
    }
    sync_local();
    return *result;
}

// Stratum s's value, from the first row with weight near its sampled one; +infinity if it has no finite value there.
INLINE real sampled_value(Column column, MATRIX(const real, roots), long s, long count, long rows) {
    long i = sampled_row(s, count, rows), last = min(i + SEARCHED_ROWS, rows - 1);
    while (i < last && !HAS_WEIGHT(i)) i++;
    real value = column.start[i * column.step];
    return HAS_WEIGHT(i) && isfinite(value) ? value : INFINITY;
}

// The shift is the median, which no outlier moves and which makes a constant column exactly zero. It is rounded to a
// grid near the spread, so that subtracting it keeps short numbers short and their products exact.
//
// Runs of a wider type than the data have bits to spare, so there a column is shifted only if its sample huddles far
// from zero. The data's own type then subtracts exactly from anything within a factor of two of the shift, and rounds a
// stray value by no more than it has rounded the others.
KERNEL void survey(BATCH, MATRIX(real, frame), MATRIX(int, flags)) {
    __local real sample[SAMPLE], middle, scratch[GROUP];
    Column column = column_of(PASS_BATCH, GROUP_ID);
    int count = min(ROWS(x), (long)SAMPLE);
    real largest = 0, present = 0, farthest = 0;
    FOR_SHARE(s, 0, count) {
        sample[s] = sampled_value(column, PASS(roots), s, count, ROWS(x));
        present += isfinite(sample[s]);
        if (isfinite(sample[s])) largest = fmax(largest, fabs(sample[s]));
    }
    present = group_sum(present, scratch);
    real scale = datum_scale(group_max(largest, scratch));
    real median = median_of(sample, count, present, &middle) * scale;
    FOR_SHARE(s, 0, count) {
        sample[s] = fabs(sample[s] * scale - median);
        if (isfinite(sample[s])) farthest = fmax(farthest, sample[s]);
    }
    farthest = group_max(farthest, scratch);
    real spread = median_of(sample, count, present, &middle), steps = 8 * unit_scale(spread);
    if (LOCAL_ID == 0) {
        SCALE(GROUP_ID) = scale;
        real shift = spread > SMALLEST_NORMAL / EPSILON ? trunc(median * steps) / steps : median;
        SHIFT(GROUP_ID) = RUN_BITS > DATA_BITS && farthest > fabs(median) / 8 ? 0 : shift;
    }
    if (GLOBAL_ID == 0) {
        REFRAMED = ZERO_WEIGHTS = 0;
        BAD_COLUMN = BAD_WEIGHT = INT_MAX;
    }
}

// A column is read in full only if its sum of squares is out of range: not finite, or below `smallest` although the
// column is not zero. It then either holds NaN or infinity, at `bad_rows`, or gets a scale that fits all of it.
KERNEL void audit(real smallest, BATCH, MATRIX(const real, totals), MATRIX(real, frame), MATRIX(int, flags),
                  MATRIX(long, bad_rows)) {
    __local real scratch[GROUP];
    __local long row_scratch[GROUP];
    long j = GROUP_ID;
    real squares = PAIR_AT(totals, j, j).x, products = 0;
    FOR_SHARE(i, 0, COLS(totals)) products = fmax(products, fabs(PAIR_AT(totals, max(i, j), min(i, j)).x));
    products = group_max(products, scratch);
    bool suspect = !isfinite(squares) || (squares < smallest && products > 0);

    Column column = column_of(PASS_BATCH, j);
    real largest = 0;
    long bad_row = LONG_MAX;
    FOR_SHARE(i, 0, suspect ? ROWS(x) : 0) {
        real value = HAS_WEIGHT(i) ? column.start[i * column.step] : 0;
        largest = fmax(largest, fabs(value));
        if (!isfinite(value)) bad_row = min(bad_row, i);
    }
    largest = group_max(largest, scratch);
    bad_row = group_first(bad_row, row_scratch);
    if (LOCAL_ID == 0 && bad_row < LONG_MAX) {
        ITEM(bad_rows, j) = bad_row;
        atomic_min(&BAD_COLUMN, (int)j);
    } else if (LOCAL_ID == 0 && suspect) {
        SHIFT(j) = SHIFT(j) / SCALE(j) * datum_scale(largest);
        SCALE(j) = datum_scale(largest);
        atomic_or(&REFRAMED, 1);
    }
}
