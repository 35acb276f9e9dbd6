// The lower triangle of `totals`, in pairs, from the groups' partial sums. A work-item for each entry.
#include "include/pair.h"
#include "stats/wide/jobs.h"

KERNEL void gather_wide(int again, Sharing sharing, int features, MATRIX(const int, flags),
                        MATRIX(const real, partials), MATRIX(const real, corners), MATRIX(real, totals)) {
    int i = GLOBAL_ID / COLS(totals), j = GLOBAL_ID % COLS(totals);
    if ((again && !REFRAMED) || i >= COLS(totals) || j > i) return;
    int job = job_at(i / SIDE, j / SIDE), row = i % SIDE, col = j % SIDE, side = COLS(totals) - features;
    if (i >= features)
        job = job_at(j / SIDE, j / SIDE), row = col / (SIDE / 2) * BORDER_SIDE + i - features, col |= SIDE / 2;
    bool in_corner = j >= features;
    pair sum = 0;
    #pragma unroll 8
    for (int share = 0; share < (in_corner ? COLS(corners) : job < sharing.whole ? 1 : sharing.shares); share++) {
        pair step = two_sum(sum.x, in_corner ? AT(corners, (i - features) * side + j - features, share)
                                             : AT(partials, row * SIDE + col, group_of(sharing, job, share)));
        sum = (pair)(step.x, sum.y + step.y);
    }
    PAIR_AT(totals, i, j) = two_sum(sum.x, sum.y);
}
