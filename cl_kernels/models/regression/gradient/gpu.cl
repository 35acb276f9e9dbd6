// The pass on a GPU. Some lanes share each row, and a work-item keeps its elements in registers from the predictor to
// the sums. Data too wide for that is cut into panels with a group each, and is read twice: `predict_in_panels` first
// leaves each panel's part of the predictors in two columns of `predictors`, for each target.
#include "models/regression/gradient/row.h"

/// The features that a GPU's work-item holds in a gradient pass.
#define HELD_FEATURES 8
/// The most work-items that share a row there.
#define MOST_LANES 32

// The work-item has a feature every `lanes` from `first` on, of row `slot` of those in hand. Its group has the `rows`
// from `top` on, for one part and one of the `panels`.
typedef struct { int lanes, slots, lane, slot, first, panels, panel, part, target, rows; long top; } Seat;

INLINE Seat seat_of(long share_rows, int lanes, MATRIX(const datum, x), MATRIX(const real, table)) {
    uint panels = (ROWS(table) - 1) / (HELD_FEATURES * lanes), part = (uint)GROUP_ID / panels;
    uint panel = (uint)GROUP_ID % panels, targets = COLS(table) / 3, slots = GROUP / lanes;
    bool by_steps = ROW_STRIDE(x) < COL_STRIDE(x);
    int lane = by_steps ? LOCAL_ID / slots : LOCAL_ID % lanes;
    long top = part / targets * share_rows;
    Seat seat = {lanes, slots, lane, by_steps ? LOCAL_ID % slots : LOCAL_ID / lanes,
                 panel * HELD_FEATURES * lanes + lane, panels, panel, part, part % targets,
                 min(ROWS(x) - top, share_rows), top};
    return seat;
}

// The panel's part of the table, laid out so that each of a work-item's entries is at a constant offset, and the
// lanes' parts of the predictors.
typedef struct {
    real factors[HELD_FEATURES][MOST_LANES], highs[HELD_FEATURES][MOST_LANES], lows[HELD_FEATURES][MOST_LANES];
    Sum sums[GROUP + MOST_LANES];
} Shared;

// Also gives a bit for each of the work-item's features that has a factor. The rest, such as the padding, are not read.
INLINE uint share_slopes(__local Shared *shared, Slopes slopes, Seat seat) {
    for (int e = seat.slot, j = seat.first + e * seat.lanes; e < HELD_FEATURES; e += seat.slots, j += GROUP) {
        shared->factors[e][seat.lane] = slopes.factors[j];
        shared->highs[e][seat.lane] = slopes.highs[j];
        shared->lows[e][seat.lane] = slopes.lows[j];
    }
    sync_local();
    uint reads = 0;
    for (int e = 0; e < HELD_FEATURES; e++) reads |= (uint)(shared->factors[e][seat.lane] != 0) << e;
    return reads;
}

// The work-item's features of the share's row `row`, in the units of the moments.
INLINE void load_row(real values[HELD_FEATURES], MATRIX(const datum, x), const __local Shared *shared, Seat seat,
                     uint reads, int row) {
    const __global datum *from = &AT(x, seat.top + row, seat.first);
    datum raw[HELD_FEATURES];
    #pragma unroll
    for (int e = 0; e < HELD_FEATURES; e++, from += seat.lanes * COL_STRIDE(x))
        raw[e] = (row < seat.rows ? reads : 0) & 1 << e ? *from : 0;
    #pragma unroll
    for (int e = 0; e < HELD_FEATURES; e++) values[e] = raw[e] * shared->factors[e][seat.lane];
}

INLINE Sum own_predictor(const real values[HELD_FEATURES], const __local Shared *shared, Seat seat) {
    Sum sum = {0, 0};
    #pragma unroll
    for (int e = 0; e < HELD_FEATURES; e++)
        sum = add_product(sum, values[e], shared->highs[e][seat.lane], shared->lows[e][seat.lane]);
    return sum;
}

// Gives work-item i the sum of the lanes' parts of the row in slot i.
INLINE Sum add_lanes(Sum own, __local Shared *shared, Seat seat) {
    shared->sums[seat.lane * (seat.slots + 1) + seat.slot] = own;
    sync_local();
    Sum sum = {0, 0};
    #pragma unroll 4
    for (int lane = 0; lane < (LOCAL_ID < seat.slots ? seat.lanes : 0); lane++)
        sum = add_sums(sum, shared->sums[lane * (seat.slots + 1) + LOCAL_ID]);
    return sum;
}

KERNEL void predict_in_panels(long share_rows, int lanes, MATRIX(const datum, x), MATRIX(const real, table),
                              MATRIX(real, predictors)) {
    __local Shared shared;
    Seat seat = seat_of(share_rows, lanes, PASS(x), PASS(table));
    uint reads = share_slopes(&shared, slopes_of(PASS(table), seat.target), seat);
    for (int done = 0; done < seat.rows; done += seat.slots) {
        real values[HELD_FEATURES];
        load_row(values, PASS(x), &shared, seat, reads, done + seat.slot);
        Sum sum = add_lanes(own_predictor(values, &shared, seat), &shared, seat);
        if (LOCAL_ID < min(seat.slots, seat.rows - done))
            store_part(PASS(predictors), seat.target * seat.panels + seat.panel, seat.top + done + LOCAL_ID, sum);
        sync_local();
    }
}

// The work-item's part of a row's predictor, from those that the panels have left.
INLINE Sum stored_predictor(MATRIX(const real, predictors), Seat seat, int row) {
    Sum sum = {0, 0};
    #pragma unroll 1
    for (int panel = seat.lane; panel < (row < seat.rows ? seat.panels : 0); panel += seat.lanes) {
        const __global real *high = &AT(predictors, seat.top + row, 2 * (seat.target * seat.panels + panel));
        sum = add_sums(sum, (Sum){*high, high[COL_STRIDE(predictors)]});
    }
    return sum;
}

// Adds up the work-items' sums that are a multiple of `apart` from each other, and gives the first `apart` the results.
INLINE Sum fold_sums(Sum sum, int place, int apart, __local Sum *scratch) {
    #pragma unroll 1
    for (int gap = GROUP / 2; gap >= apart; gap /= 2) {
        if (place >= gap && place < 2 * gap) scratch[place] = sum;
        sync_local();
        if (place < gap) sum = add_sums(sum, scratch[place + gap]);
    }
    sync_local();
    return sum;
}

KERNEL void sum_gradient(long share_rows, int lanes, BATCH, MATRIX(const real, table), MATRIX(const real, predictors),
                         MATRIX(real, parts)) {
    __local Shared shared;
    __local pair multipliers[GROUP];
    __local Totals totals[GROUP];
    Seat seat = seat_of(share_rows, lanes, PASS(x), PASS(table));
    totals[LOCAL_ID] = (Totals){{0, 0}, {0, 0}};
    uint reads = share_slopes(&shared, slopes_of(PASS(table), seat.target), seat);

    Sum sums[HELD_FEATURES] = {{0, 0}};
    #pragma unroll 1
    for (int done = 0; done < seat.rows; done += seat.slots) {
        // Work-item i transforms the row in slot i.
        bool leads = LOCAL_ID < min(seat.slots, seat.rows - done);
        long i = seat.top + done + LOCAL_ID;
        datum target = leads && COLS(y) > 0 ? AT(y, i, seat.target) : 0, weight = leads ? WEIGHT_AT(i) : 0;
        real values[HELD_FEATURES];
        load_row(values, PASS(x), &shared, seat, reads, done + seat.slot);
        Sum own = seat.panels > 1 ? stored_predictor(PASS(predictors), seat, done + seat.slot)
                                  : own_predictor(values, &shared, seat);
        Sum predictor = add_lanes(own, &shared, seat);
        pair multiplier = 0;
        if (weight > 0) {
            Totals so_far = totals[LOCAL_ID];
            multiplier =
                transform_row(&so_far, slopes_of(PASS(table), seat.target), ROWS(table) - 1, predictor, target, weight);
            totals[LOCAL_ID] = so_far;
        }
        multipliers[LOCAL_ID] = multiplier;
        sync_local();
        // A row of no weight may hold anything.
        multiplier = multipliers[seat.slot];
        #pragma unroll
        for (int e = 0; e < HELD_FEATURES; e++)
            if (multiplier.x != 0) sums[e] = add_product(sums[e], values[e], multiplier.x, multiplier.y);
    }

    // One loop, which moves each sum to the front in turn, since PoCL takes for ever to compile ten with barriers.
    #pragma unroll 1
    for (int e = 0; e < HELD_FEATURES + 2; e++) {
        bool is_total = e >= HELD_FEATURES;
        int place = is_total ? LOCAL_ID : seat.slot * lanes + seat.lane, apart = is_total ? 1 : lanes;
        int j = is_total ? COLS(x) + e - HELD_FEATURES : seat.first + e * lanes;
        Sum sum = fold_sums(sums[0], place, apart, shared.sums);
        if (place < apart && (is_total ? seat.panel == 0 : j < COLS(x))) store_part(PASS(parts), seat.part, j, sum);
        #pragma unroll
        for (int later = 1; later < HELD_FEATURES; later++) sums[later - 1] = sums[later];
        sums[HELD_FEATURES - 1] = e == 0 ? totals[LOCAL_ID].multipliers : totals[LOCAL_ID].losses;
    }
}
