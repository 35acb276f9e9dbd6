// The products of a wide batch's border, [y | 1], with itself. A group sums one entry over every so many rows, and
// leaves it in its own element of `corners`: a row for each entry of the square, and a column for each share.
#include "include/group.h"
#include "stats/batch.h"

INLINE real framed_border(BATCH, MATRIX(const real, frame), long i, int j) {
    return j < COLS(y) ? fma((real)AT(y, i, j), SCALE(COLS(x) + j), -SHIFT(COLS(x) + j)) : 1;
}

KERNEL void multiply_border(int again, BATCH, MATRIX(const real, frame), MATRIX(const int, flags),
                            MATRIX(real, corners)) {
    __local real scratch[GROUP];
    int side = COLS(y) + 1, entry = GROUP_ID % ROWS(corners), share = GROUP_ID / ROWS(corners);
    long rows = (again && !REFRAMED) || entry % side > entry / side ? 0 : ROWS(x);
    real sum = 0;
    #pragma unroll 4
    for (long i = share * GROUP + LOCAL_ID; i < rows; i += COLS(corners) * GROUP)
        sum = fma(framed_border(PASS_BATCH, PASS(frame), i, entry / side),
                  framed_border(PASS_BATCH, PASS(frame), i, entry % side), sum);
    sum = group_sum(sum, scratch);
    if (LOCAL_ID == 0) AT(corners, entry, share) = sum;
}
