// The pass on a GPU. Some lanes share each row, and a work-item keeps its elements in registers from the predictor to
// the sums, while the next row's are on their way. Data too wide for that is cut into panels with a group each, and
// each group reads the other panels for the predictor too.
#include "models/regression/gradient/row.h"

/// The features that a GPU's work-item holds in a gradient pass.
#define HELD_FEATURES 8
/// The most work-items that share a row there.
#define MOST_LANES 32

// A work-item's part of one row. Only the row's leader has its target and its weight.
typedef struct { datum features[HELD_FEATURES], target, weight; } Held;

// The work-item has a feature every `lanes` from `first` on, of row `slot` of those in hand. Work-item i leads row i.
typedef struct { int lanes, slots, lane, slot, first; long target, end; } Seat;

INLINE Held fetch_rows(BATCH, Seat seat, long top) {
    Held held;
    bool is_present = top + seat.slot < seat.end, leads = LOCAL_ID < seat.slots && top + LOCAL_ID < seat.end;
    const __global datum *from = &AT(x, top + seat.slot, seat.first);
    #pragma unroll
    for (int e = 0; e < HELD_FEATURES; e++, from += seat.lanes * COL_STRIDE(x))
        held.features[e] = is_present && seat.first + e * seat.lanes < (int)COLS(x) ? *from : 0;
    held.target = leads && COLS(y) > 0 ? AT(y, top + LOCAL_ID, seat.target) : 0;
    held.weight = leads ? WEIGHT_AT(top + LOCAL_ID) : 0;
    return held;
}

// The work-item's part of row i's predictor in the panels that are not its own.
INLINE Sum other_panels(MATRIX(const datum, x), Slopes slopes, Seat seat, long i) {
    int panel = HELD_FEATURES * seat.lanes, own = seat.first - seat.lane;
    Sum sum = {0, 0};
    #pragma unroll 2
    for (int other = seat.lane; other < (i < seat.end ? (int)COLS(x) - min(panel, (int)COLS(x) - own) : 0);
         other += seat.lanes) {
        int j = other < own ? other : other + panel;
        sum = add_product(sum, AT(x, i, j) * slopes.factors[j], slopes.highs[j], slopes.lows[j]);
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

KERNEL void sum_gradient(long share_rows, int lanes, BATCH, MATRIX(const real, table), MATRIX(real, parts)) {
    __local Sum scratch[GROUP + MOST_LANES];
    __local pair multipliers[GROUP];
    // The panel's part of the table, laid out so that each of a work-item's entries is at a constant offset.
    __local real factors[HELD_FEATURES][MOST_LANES], highs[HELD_FEATURES][MOST_LANES], lows[HELD_FEATURES][MOST_LANES];
    uint features = COLS(x), panels = (features + HELD_FEATURES * lanes - 1) / (HELD_FEATURES * lanes);
    uint part = (uint)GROUP_ID / panels, targets = COLS(table) / 3, slots = GROUP / lanes;
    bool by_steps = ROW_STRIDE(x) < COL_STRIDE(x);
    int lane = by_steps ? LOCAL_ID / slots : LOCAL_ID % lanes;
    long top = part / targets * share_rows;
    Seat seat = {lanes, slots, lane, by_steps ? LOCAL_ID % slots : LOCAL_ID / lanes,
                 (uint)GROUP_ID % panels * HELD_FEATURES * lanes + lane, part % targets,
                 min(ROWS(x), top + share_rows)};
    Slopes slopes = slopes_of(PASS(table), seat.target);
    for (int e = seat.slot, j = seat.first + e * lanes; e < HELD_FEATURES; e += slots, j += GROUP)
        factors[e][lane] = slopes.factors[j], highs[e][lane] = slopes.highs[j], lows[e][lane] = slopes.lows[j];
    sync_local();

    Sum sums[HELD_FEATURES] = {{0, 0}};
    Totals totals = {{0, 0}, {0, 0}};
    for (Held next = fetch_rows(PASS_BATCH, seat, top); top < seat.end; top += slots) {
        real values[HELD_FEATURES], target = next.target, weight = next.weight;
        #pragma unroll
        for (int e = 0; e < HELD_FEATURES; e++) values[e] = next.features[e] * factors[e][lane];
        next = fetch_rows(PASS_BATCH, seat, top + slots);

        Sum predictor = other_panels(PASS(x), slopes, seat, top + seat.slot);
        #pragma unroll
        for (int e = 0; e < HELD_FEATURES; e++)
            predictor = add_product(predictor, values[e], highs[e][lane], lows[e][lane]);
        scratch[lane * (slots + 1) + seat.slot] = predictor;
        sync_local();
        if (LOCAL_ID < slots) {
            predictor = scratch[LOCAL_ID];
            #pragma unroll 4
            for (int other = 1; other < lanes; other++)
                predictor = add_sums(predictor, scratch[other * (slots + 1) + LOCAL_ID]);
            multipliers[LOCAL_ID] =
                weight > 0 ? transform_row(&totals, slopes, ROWS(table) - 1, predictor, target, weight) : pair_of(0);
        }
        sync_local();
        // A row of no weight may hold anything.
        pair multiplier = multipliers[seat.slot];
        #pragma unroll
        for (int e = 0; e < HELD_FEATURES; e++)
            if (multiplier.x != 0) sums[e] = add_product(sums[e], values[e], multiplier.x, multiplier.y);
    }

    // One loop, which moves each sum to the front in turn, since PoCL takes for ever to compile ten with barriers.
    #pragma unroll 1
    for (int e = 0; e < HELD_FEATURES + 2; e++) {
        bool is_total = e >= HELD_FEATURES;
        int place = is_total ? LOCAL_ID : seat.slot * lanes + lane, apart = is_total ? 1 : lanes;
        int j = is_total ? features + e - HELD_FEATURES : seat.first + e * lanes;
        Sum sum = fold_sums(sums[0], place, apart, scratch);
        if (place < apart && (is_total ? seat.first == 0 : j < features)) store_part(PASS(parts), part, j, sum);
        #pragma unroll
        for (int later = 1; later < HELD_FEATURES; later++) sums[later - 1] = sums[later];
        sums[HELD_FEATURES - 1] = e == 0 ? totals.multipliers : totals.losses;
    }
}
