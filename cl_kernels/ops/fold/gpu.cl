// A stage of a reduction on a GPU. A work-item takes one column, or four `abreast` that share their rows' frames, and
// reads sixteen elements at a time. The work-items that are left over share out the rows, as lanes.
#include "ops/fold/terms.h"

// Sixteen values from `from` on: `abreast` at the offsets `beside`, for each of several rows `down` apart.
INLINE real16 load_sixteen(const __global real *from, long down, const long beside[4], const int abreast) {
    union { real16 all; real at[16]; } x;
    #pragma unroll
    for (int e = 0; e < 16; e++) x.at[e] = (from + e / abreast * down)[e % abreast ? beside[e % abreast] : 0];
    return x.all;
}

// The folds of rows i, i + lanes, … of columns j, j + gap, …. A column past the last repeats it.
INLINE real4 fold_rows(Stage stage, OPERANDS, Share share, int i, int lanes, int j, int gap, const int abreast) {
    int4 cols = min(j + (int4)(0, 1, 2, 3) * gap, share.cols - 1);
    long4 offsets = convert_long4(cols - cols.s0) * COL_STRIDE(a);
    const long beside[4] = {0, offsets.s1, offsets.s2, offsets.s3}, alike[4] = {0};
    real16 totals = identity_of(stage);
    for (; stage.term != TERM_LOGARITHM && i + (16 / abreast - 1) * lanes < share.rows; i += 16 / abreast * lanes) {
        long row = share.top + i;
        real16 x = load_sixteen(&AT(a, row, share.left + cols.s0), lanes * ROW_STRIDE(a), beside, abreast);
        real16 factor = share.factor, centre = 0;
        if (LENGTH(factors) > 0)
            factor = load_sixteen(&ITEM(factors, row), lanes * ROW_STRIDE(factors), alike, abreast);
        // Centres always come four abreast.
        if (abreast > 1 && LENGTH(centres) > 0)
            centre = load_sixteen(&ITEM(centres, row), lanes * ROW_STRIDE(centres), alike, abreast);
        totals = fold_real16(stage, totals, term_real16(stage, (x - centre) * factor));
    }
    real4 total = fold_quarters(stage, totals);
    if (abreast == 1) total.s0 = fold_four(stage, total);
    for (; i < share.rows; i += lanes) {
        real4 terms = term_at(stage, PASS_OPERANDS, share, i, cols.s0);
        if (abreast > 1) {
            terms.s1 = term_at(stage, PASS_OPERANDS, share, i, cols.s1);
            terms.s2 = term_at(stage, PASS_OPERANDS, share, i, cols.s2);
            terms.s3 = term_at(stage, PASS_OPERANDS, share, i, cols.s3);
        }
        total = fold_real4(stage, total, terms);
    }
    return total;
}

KERNEL void reduce(REDUCE) {
    __local real totals[4][GROUP];
    Share share = share_of(stage, PASS(a), PASS(largest));
    // All of these are powers of two.
    int gap_bits = clz(stage.abreast) - clz(stage.across), lane_bits = 31 - clz(GROUP) - gap_bits;
    int gap = 1 << gap_bits, lanes = 1 << lane_bits, next_lane = stage.rows_fastest ? 1 : gap;
    int lane = stage.rows_fastest ? LOCAL_ID & (lanes - 1) : LOCAL_ID >> gap_bits;
    int j = stage.rows_fastest ? LOCAL_ID >> lane_bits : LOCAL_ID & (gap - 1);

    real4 own = stage.abreast == 1 ? fold_rows(stage, PASS_OPERANDS, share, lane, lanes, j, gap, 1)
                                   : fold_rows(stage, PASS_OPERANDS, share, lane, lanes, j, gap, 4);
    totals[0][LOCAL_ID] = own.s0, totals[1][LOCAL_ID] = own.s1;
    totals[2][LOCAL_ID] = own.s2, totals[3][LOCAL_ID] = own.s3;
    sync_local();
    // The lanes of each column fold into sixteen, and then a work-item folds those.
    for (int other = lane + 16; lane < 16 && other < lanes; other += 16)
        for (int c = 0; c < stage.abreast; c++)
            totals[c][LOCAL_ID] = fold_real(stage, totals[c][LOCAL_ID],
                                            totals[c][LOCAL_ID + (other - lane) * next_lane]);
    sync_local();
    for (int col = LOCAL_ID; col < share.cols; col += GROUP) {
        const __local real *first = &totals[col >> gap_bits][(col & (gap - 1)) * (stage.rows_fastest ? lanes : 1)];
        real total = *first;
        for (int other = 1; other < min(lanes, 16); other++) total = fold_real(stage, total, first[other * next_lane]);
        store_total(stage, finish, share, total, PASS(out), col);
    }
}
