// Sums of the scores over each cluster. The columns are the multiplier times each centred feature, the multiplier
// itself, and a count of the rows that have weight.
#include "models/inference/residuals.cl"
#include "ops/segments/walk.h"

DEFINE_LOAD_TERMS(load_features, datum)

// What takes the work-item's columns of a row to their terms.
typedef struct { terms factors, centres, counted; } Centring;

INLINE Centring centring_of(const Walk *walk, MATRIX(const real, table)) {
    Terms factors, centres, counted;
    #pragma unroll
    for (int e = 0; e < TERMS; e++) {
        int j = COLUMN_OF(walk, e), features = ROWS(table);
        factors.at[e] = j < features ? FACTOR_OF(j) : 0, centres.at[e] = j < features ? CENTRE_OF(j) : -(j == features);
        counted.at[e] = j == features + 1;
    }
    Centring centring = {factors.all, centres.all, counted.all};
    return centring;
}

INLINE terms centred_row(const Walk *walk, const Centring *centring, MATRIX(const datum, x), long row) {
    terms values = load_features(walk, PASS(x), row);
    if (GROUP == 1) values = centring->factors == 0 ? (terms)0 : values;
    return fma(values, centring->factors, -centring->centres);
}

INLINE terms score_of(const Centring *centring, terms centred, real multiplier, bool has_weight) {
    return has_weight ? fma(centred, (terms)multiplier, centring->counted) : (terms)0;
}

INLINE terms score_in_order(const Walk *walk, const Centring *centring, MATRIX(const uint, order), BATCH,
                            MATRIX(const real, multipliers), long i) {
    long row = ITEM(order, i);
#if GROUP == 1
    long later = ITEM(order, min(i + LEAD, walk->end - 1));
    PREFETCH_TERMS(*walk, x, later);
    prefetch_line(&ITEM(multipliers, later));
#endif
    return score_of(centring, centred_row(walk, centring, PASS(x), row), ITEM(multipliers, row), WEIGHT_AT(row) > 0);
}

WALKING_KERNEL void sum_scores(SEGMENTS, MATRIX(const uint, order), BATCH, MATRIX(const real, table),
                               MATRIX(const real, multipliers)) {
    Walk walk = open_walk(PASS_SEGMENTS);
    Centring centring = centring_of(&walk, PASS(table));
    WALK(walk, i, score_in_order(&walk, &centring, PASS(order), PASS_BATCH, PASS(multipliers), i));
}

#if GROUP > 1
#define CENTRED(row) fma((terms)(row[0], row[1], row[2], row[3]), centring.factors, -centring.centres)

INLINE void load_rows(datum values[AHEAD][TERMS], MATRIX(const datum, x), const __local uint *rows, int col,
                      const bool is_aligned) {
    #pragma unroll
    for (int r = 0; r < AHEAD; r++)
        #pragma unroll
        for (int first = 0; first < TERMS; first += ABREAST) {
            Abreast some = load_abreast(&AT(x, rows[r], 0), col + first, COLS(x), is_aligned);
            #pragma unroll
            for (int e = 0; e < ABREAST; e++) values[r][first + e] = some.at[e];
        }
}

// The same for least squares, with each multiplier found from the row in hand. Rows must be contiguous, and one team
// must hold a whole row and have at least AHEAD lanes.
KERNEL void sum_residual_scores(SEGMENTS, MATRIX(const uint, order), BATCH, MATRIX(const real, table), Line line) {
    __local real parts[AHEAD][GROUP + 1], multipliers[GROUP];
    __local uint rows[GROUP], own_keys[GROUP], are_weighed[GROUP];
    Walk walk = open_walk(PASS_SEGMENTS);
    Centring centring = centring_of(&walk, PASS(table));
    int lane = walk.col / TERMS, team = LOCAL_ID - lane, length = walk.end - walk.start, last = max(length - 1, 0);
    int step = 0;
    long start = min(walk.start, LENGTH(keys) - 1);
    bool is_aligned = ROWS_ARE_ALIGNED(x);
    Terms own_slopes;
    #pragma unroll
    for (int e = 0; e < TERMS; e++) own_slopes.at[e] = walk.col + e < COLS(x) ? SLOPE_OF(walk.col + e) : 0;
    terms slopes = own_slopes.all;
    uint own_row = ITEM(order, start + min(lane, last));
    if (lane < AHEAD) rows[LOCAL_ID] = own_row;
    sync_local();
    // The first AHEAD lanes each look after a row: its index, its key, its target and its weight.
    do {
        datum values[AHEAD][TERMS];
        const __local uint *own_rows = rows + (length > 0 ? team : 0);
        if (is_aligned) load_rows(values, PASS(x), own_rows, walk.col, true);
        else load_rows(values, PASS(x), own_rows, walk.col, false);
        datum target = 0, weight = 0;
        uint key = 0;
        if (lane < AHEAD) {
            target = ITEM(y, own_row), weight = WEIGHT_AT(own_row), key = ITEM(keys, start + min(step + lane, last));
            own_row = ITEM(order, start + min(step + AHEAD + lane, last));
        }
        #pragma unroll
        for (int r = 0; r < AHEAD; r++) {
            terms row = CENTRED(values[r]);
            parts[r][LOCAL_ID] = fma(row.x, slopes.x, row.y * slopes.y) + fma(row.z, slopes.z, row.w * slopes.w);
        }
        sync_local();
        if (lane < AHEAD && length > 0) {
            real predictor = 0;
            #pragma unroll 4
            for (int other = 0; other < lanes; other++) predictor += parts[lane][team + other];
            multipliers[LOCAL_ID] = multiplier_of(line, predictor, target, weight), are_weighed[LOCAL_ID] = weight > 0;
            rows[LOCAL_ID] = own_row, own_keys[LOCAL_ID] = key;
        }
        sync_local();
        #pragma unroll
        for (int r = 0; r < AHEAD; r++)
            if (step + r < length) {
                terms score = score_of(&centring, CENTRED(values[r]), multipliers[team + r], are_weighed[team + r]);
                add_terms(&walk, PASS_SEGMENTS, own_keys[team + r], score);
            }
        step += AHEAD;
    } while (step < chunk);
    close_walk(&walk, PASS_SEGMENTS);
}
#endif

// Sets each count to 1 if it is not 0.
KERNEL void mark_counts(MATRIX(real, counts)) {
    if (GLOBAL_ID < LENGTH(counts)) ITEM(counts, GLOBAL_ID) = ITEM(counts, GLOBAL_ID) > 0;
}
