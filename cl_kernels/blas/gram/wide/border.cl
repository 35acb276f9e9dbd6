// The products of a wide batch's border, [y | 1], with itself. A group sums one entry over every so many rows.
#include "blas/gram/wide/jobs.h"
#include "include/group.h"

INLINE wide plus_wide(wide a, wide b) { return a + b; }

DEFINE_GROUP_FOLD(group_wide_sum, wide, plus_wide)

INLINE wide framed_border(BATCH, MATRIX(const wide, frame), long i, int j) {
    return j < COLS(y) ? fma((wide)AT(y, i, j), SCALE(COLS(x) + j), -SHIFT(COLS(x) + j)) : 1;
}

KERNEL void gram_of_border(Split split, GRAM) {
    __local wide scratch[GROUP];
    if (IS_SKIPPED) return;
    int2 entry = triangle_place(GROUP_ID / BORDER_SHARES);
    wide sum = 0;
    #pragma unroll 4
    for (long i = GROUP_ID % BORDER_SHARES * GROUP + LOCAL_ID; i < ROWS(x); i += BORDER_SHARES * GROUP) {
        wide weight = WEIGHTED ? ITEM(weights, i) : 1, left = framed_border(PASS_BATCH, PASS(frame), i, entry.x);
        wide added = fma(weight * left, framed_border(PASS_BATCH, PASS(frame), i, entry.y), sum);
        sum = weight > 0 ? added : sum;
    }
    sum = group_wide_sum(sum, scratch);
    if (LOCAL_ID == 0) ITEM(partials, border_start(split) + GROUP_ID) = sum;
}
