// The lower triangle of `totals`, in pairs, from the groups' partial sums. A work-item for each entry.
#include "include/pair.h"
#include "stats/wide/jobs.h"

KERNEL void gather_wide(int again, Sharing sharing, int features, MATRIX(const int, flags), MATRIX(const real, partials),
                   MATRIX(real, totals)) {
    int i = GLOBAL_ID / COLS(totals), j = GLOBAL_ID % COLS(totals);
    if ((again && !REFRAMED) || i >= COLS(totals) || j > i) return;
    int job = job_at(i / SIDE, j / SIDE), row = i % SIDE, col = j % SIDE;
    if (j >= features) {
        job = last_job(sharing), row = i - features, col = j - features;
    } else if (i >= features) {
        job = job_at(j / SIDE, j / SIDE), row = col / (SIDE / 2) * BORDER_SIDE + i - features, col |= SIDE / 2;
    }
    pair sum = 0;
    for (int share = 0; share < (job < sharing.whole ? 1 : sharing.shares); share++)
        sum = pair_add(sum, pair_of(AT(partials, row * SIDE + col, group_of(sharing, job, share))));
    PAIR_AT(totals, i, j) = sum;
}
