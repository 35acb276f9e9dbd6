// Adds up the partial sums, in pairs of the wide type.
#include "blas/gram/split.h"

typedef JOIN(WIDE, 2) Total;

// The errors gather in the low part.
INLINE Total add_to_total(Total total, Total term) {
    wide sum = total.x + term.x, from_term = sum - total.x;
    return (Total)(sum, total.y + term.y + ((total.x - (sum - from_term)) + (term.x - from_term)));
}

// Writes the lower triangle of `totals`. A group owns `GROUP / lanes` entries of a row, with `lanes` work-items sharing
// the partial sums of each.
KERNEL void add_partials(Split split, int lanes, MATRIX(const int, only_if), MATRIX(const wide, partials),
                         MATRIX(wide, totals)) {
    __local Total sums[GROUP];
    int across = GROUP / lanes, lane = LOCAL_ID / across, pieces = (COLS(totals) + across - 1) / across;
    int i = (uint)GROUP_ID / pieces, j = (uint)GROUP_ID % pieces * across + LOCAL_ID % across;
    if (IS_SKIPPED || j - LOCAL_ID % across > i) return;

    Partials own = partials_of(split, i, min(j, i));
    Total sum = 0;
    #pragma unroll 8
    for (int p = lane; p < (j <= i ? own.shares * SPLITS : 0); p += lanes) {
        wide partial = ITEM(partials, own.first + p / SPLITS * own.next_share + p % SPLITS * own.next_split);
        sum = add_to_total(sum, (Total)(value_of(partial), 0));
    }
    sums[LOCAL_ID] = sum;
    for (int gap = GROUP / 2; gap > 0; gap /= 2) {
        sync_local();
        if (lane < gap && gap < lanes) sums[LOCAL_ID] = add_to_total(sums[LOCAL_ID], sums[LOCAL_ID + gap * across]);
    }
    sum = sums[LOCAL_ID];
    if (lane == 0 && j <= i)
        *(__global Total *)&AT(totals, 2 * i, j) = add_to_total((Total)(sum.x, 0), (Total)(sum.y, 0));
}
