// Checks from the sums whether each column's frame served, and chooses again if not. A group for each column.
#include "include/group.h"
#include "stats/findings.h"

// What a whole column holds: its first row with NaN or infinity, the exponent of its largest term's root, and its value
// that is nearest to some target.
typedef struct { long bad_row; real top, distance, nearest; } Contents;

INLINE Contents contents_of(Column column, MATRIX(const datum, weights), long rows, real target, __local real *scratch,
                            __local long *row_scratch) {
    Contents own = {LONG_MAX, -INFINITY, INFINITY, 0};
    FOR_SHARE(i, 0, rows) {
        real value = column.start[i * column.step], weight = WEIGHT_AT(i), distance = fabs(value / 2 - target / 2);
        if (!(weight > 0 && isfinite(weight))) continue;
        if (!isfinite(value)) own.bad_row = min(own.bad_row, i);
        else if (value != 0) own.top = fmax(own.top, (real)(ilogb(value) + max(ilogb(weight), -MAX_EXPONENT) / 2));
        if (distance < own.distance) own.distance = distance, own.nearest = value;
    }
    Contents all = {group_first(own.bad_row, row_scratch), group_max(own.top, scratch),
                    -group_max(-own.distance, scratch), 0};
    all.nearest = group_max(own.distance == all.distance ? own.nearest : -INFINITY, scratch);
    return all;
}

// A column is read in full only if its sums are out of bounds. It then either holds NaN or infinity, at `bad_rows`, or
// gets a scale that fits all of it. Its value that is nearest to the weighted mean, and so within a standard deviation
// of that, becomes the shift.
KERNEL void audit(Bounds bounds, flag spare_range, BATCH, MATRIX(const real, totals), MATRIX(real, frame),
                  MATRIX(int, findings), MATRIX(long, bad_rows), MATRIX(int, reframed)) {
    __local real scratch[GROUP];
    __local long row_scratch[GROUP];
    long j = GROUP_ID, ones = VARIABLES;
    bool suspect = is_out_of_bounds(bounds, PASS(totals), j);
    real mean = PAIR_AT(totals, ones, j).x / PAIR_AT(totals, ones, ones).x, scale = SCALE(j), shift = SHIFT(j);
    real target = (isfinite(mean) ? shift + mean : shift) / scale;
    Contents contents =
        contents_of(column_of(PASS_BATCH, j), PASS(weights), suspect ? ROWS(x) : 0, target, scratch, row_scratch);
    if (LOCAL_ID == 0 && contents.bad_row < LONG_MAX) {
        ITEM(bad_rows, j) = contents.bad_row;
        atomic_min(&FOUND(BAD_COLUMN), (int)j);
    } else if (LOCAL_ID == 0 && suspect) {
        SCALE(j) = datum_scale(isfinite(contents.top) && !spare_range ? -(int)contents.top : 0);
        SHIFT(j) = (cancels(bounds, PASS(totals), j) || shift != 0 ? contents.nearest : 0) * SCALE(j);
        atomic_or(&VALUE(reframed), 1);
    }
}
