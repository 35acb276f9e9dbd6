// The products of [x | y | 1] over a piece of a group's rows, by a whole work-group.
//
// The rows are cut into chunks of `chunk`. A group that is longer than one has its later chunks summed side by side, so
// it holds up nothing. A piece's record is the lower triangle of its sums, each column's exponent, and its rows with
// weight.
#include "models/groups/results.h"

/// The rows that a work-group stages at a time.
#define STAGED_ROWS 64
// Sixteen work-items share a row.
#define TEAMS ((GROUP + 15) / 16)
// Below any other exponent.
#define NO_SIZE (-4096)

#define WIDTH ((int)COLS(x) + 2)
#define SUM_IN(record, i, j) (record)[(i) * WIDTH + (j)]
#define EXPONENT_IN(record, j) (record)[WIDTH * WIDTH + (j)]
#define ROWS_IN(record) (record)[WIDTH * WIDTH + WIDTH]
// A work-group's stage has each column's shift and scale, and then the rows: by columns on a CPU.
#define STAGED(r, j) stage[2 * WIDTH + (GROUP == 1 ? (j) * STAGED_ROWS + (r) : (r) * WIDTH + (j))]

typedef struct { long start, end; } Span;

// No rows, if the offsets are out of range.
INLINE Span span_of(MATRIX(const long, offsets), long g, long rows) {
    Span span = {ITEM(offsets, g), ITEM(offsets, g + 1)}, none = {0, 0};
    return 0 <= span.start && span.start < span.end && span.end <= rows ? span : none;
}

INLINE real value_at(BATCH, long i, int j) { return j < COLS(x) ? AT(x, i, j) : j == COLS(x) ? ITEM(y, i) : 1; }
INLINE real root_at(BATCH, long i) { return LENGTH(weights) > 0 ? sqrt((real)ITEM(weights, i)) : 1; }

// The first row with weight from `row` on, in the direction of `step`, or else the `other`.
INLINE long weighed_row(BATCH, Span span, long row, int step, long other) {
    for (; span.start <= row && row < span.end; row += step)
        if (WEIGHT_AT(row) > 0) return row;
    return other;
}

INLINE real staged_product(const __global real *stage, BATCH, int rows, int i, int j) {
#if GROUP == 1
    real8 sums = 0;
    for (int r = 0; r < rows; r += 8) sums = fma(vload8(0, &STAGED(r, i)), vload8(0, &STAGED(r, j)), sums);
    real4 four = sums.lo + sums.hi;
    return (four.x + four.z) + (four.y + four.w);
#else
    real sum = 0;
    #pragma unroll 8
    for (int r = 0; r < rows; r++) sum = fma(STAGED(r, i), STAGED(r, j), sum);
    return sum;
#endif
}

// Every piece of a group has the same shifts, which stay at the start of the `stage`.
INLINE void sum_piece(__global real *record, __global real *stage, bool centred, BATCH, Span group, Span piece) {
    for (int j = LOCAL_ID % 16; j < WIDTH; j += min(GROUP, 16)) {
        real largest = 0, rows = 0;
        #pragma unroll 4
        for (long i = piece.start + LOCAL_ID / 16; i < piece.end; i += TEAMS) {
            real root = root_at(PASS_BATCH, i), size = fabs(value_at(PASS_BATCH, i, j)) * root;
            largest = root > 0 ? fmax(largest, size) : largest, rows += root > 0;
        }
        STAGED(LOCAL_ID / 16, j) = largest, STAGED(TEAMS + LOCAL_ID / 16, j) = rows;
    }
    sync_global();
    // PoCL miscompiles these if they come before the barrier.
    long first = weighed_row(PASS_BATCH, group, group.start, 1, -1);
    long middle = weighed_row(PASS_BATCH, group, (group.start + group.end) / 2, 1, first);
    long last = weighed_row(PASS_BATCH, group, group.end - 1, -1, first);
    FOR_SHARE(j, 0, WIDTH) {
        real shift = 0, largest = 0, rows = 0;
        if (centred && first >= 0 && j < WIDTH - 1)
            shift = median_of(value_at(PASS_BATCH, first, j), value_at(PASS_BATCH, middle, j),
                              value_at(PASS_BATCH, last, j));
        for (int team = 0; team < TEAMS; team++) {
            largest = fmax(largest, fmax(STAGED(team, j), fabs(shift) * STAGED(team, WIDTH - 1)));
            rows += STAGED(TEAMS + team, j);
        }
        stage[j] = shift, stage[WIDTH + j] = unit_scale(largest);
        EXPONENT_IN(record, j) = largest > 0 ? -ilogb(unit_scale(largest)) : NO_SIZE;
        if (j == 0) ROWS_IN(record) = rows;
    }
    long next = piece.start;
    do {
        int rows = min((long)STAGED_ROWS, piece.end - next), padded = (rows + 7) / 8 * 8;
        sync_global();
        for (int r = LOCAL_ID / 16; r < padded; r += TEAMS) {
            real root = r < rows ? root_at(PASS_BATCH, next + r) : 0;
            for (int j = LOCAL_ID % 16; j < WIDTH; j += min(GROUP, 16))
                STAGED(r, j) = root == 0 ? 0 : (value_at(PASS_BATCH, next + r, j) - stage[j]) * stage[WIDTH + j] * root;
        }
        sync_global();
        for (int e = LOCAL_ID; e < WIDTH * WIDTH; e += GROUP) {
            int i = e / WIDTH, j = e - i * WIDTH;
            if (j <= i)
                record[e] = (next == piece.start ? 0 : record[e]) + staged_product(stage, PASS_BATCH, padded, i, j);
        }
        next += STAGED_ROWS;
    } while (next < piece.end);
    sync_global();
}

// A work-group for each chunk from `first` on. Its owner is the long group that it starts within, or -1. There is
// nothing to do if there is a `count` of pending groups, and that is 0.
KERNEL void sum_chunks(long first, long chunk, flag centred, BATCH, MATRIX(const long, offsets),
                       MATRIX(const int, count), MATRIX(real, stages), MATRIX(real, records), MATRIX(long, owners)) {
    if (LENGTH(count) > 0 && VALUE(count) == 0) return;
    sync_global();
    long own = first + GROUP_ID, row = own * chunk, g = 0;
    for (long above = LENGTH(offsets) - 1; above - g > 1;) {
        long middle = (g + above) / 2;
        if (ITEM(offsets, middle) <= row) g = middle;
        else above = middle;
    }
    Span group = span_of(PASS(offsets), g, ROWS(x)), piece = {row, min(row + chunk, group.end)};
    bool is_owned = group.start < row && row < group.end && group.end - group.start > chunk;
    if (LOCAL_ID == 0) ITEM(owners, own) = is_owned ? g : -1;
    if (is_owned) sum_piece(&AT(records, 0, own), &AT(stages, 0, GROUP_ID), centred, PASS_BATCH, group, piece);
}

// For sorted `keys`, where each one's rows start.
KERNEL void find_offsets(MATRIX(const uint, keys), MATRIX(long, offsets)) {
    if (GLOBAL_ID >= LENGTH(offsets)) return;
    long below = 0;
    for (long above = LENGTH(keys); below < above;) {
        long middle = (below + above) / 2;
        if (ITEM(keys, middle) < GLOBAL_ID) below = middle + 1;
        else above = middle;
    }
    ITEM(offsets, GLOBAL_ID) = below;
}
