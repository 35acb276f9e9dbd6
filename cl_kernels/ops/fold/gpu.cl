// A stage of a reduction on a GPU, with GROUP / across work-items down each column.
#include "ops/fold/terms.h"

KERNEL void reduce(Stage stage, Finish finish, OPERANDS, MATRIX(real, out)) {
    __local real totals[GROUP];
    Share share = share_of(stage, PASS(a), PASS(b));
    // All of these are powers of two.
    int across_bits = 31 - clz(stage.across), lane_bits = 31 - clz(GROUP) - across_bits, lanes = 1 << lane_bits;
    int lane = stage.rows_fastest ? LOCAL_ID & (lanes - 1) : LOCAL_ID >> across_bits;
    int next_lane = stage.rows_fastest ? 1 : stage.across;
    long j = share.left + (stage.rows_fastest ? LOCAL_ID >> lane_bits : LOCAL_ID & (stage.across - 1));
    long end = j < COLS(a) ? share.bottom : 0;

    real total;
    SPECIALISED(stage, total = fold_rows(stage, PASS_OPERANDS, share.scale, share.top + lane, end, lanes, j))
    // Each round folds up to sixteen lanes into one.
    for (int gap = GROUP / 16; gap > 0; gap /= 16) {
        totals[LOCAL_ID] = total;
        sync_local();
        for (int other = gap; lane < gap && other < min(lanes, 16 * gap); other += gap)
            total = fold_real(stage.fold, total, totals[LOCAL_ID + other * next_lane]);
        sync_local();
    }
    if (lane == 0 && j < COLS(a)) store_total(stage, finish, share, total, PASS(out), j);
}
