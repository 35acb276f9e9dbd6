// Several sums over a work-group at once, in a fixed order. Needs SUMS: how many, at most 16.
#include "include/group.h"

// The padding spreads the sums over the banks.
typedef struct { real parts[SUMS][GROUP + 17], totals[SUMS]; } SumsScratch;

// Replaces each of a work-item's terms by the group's total. Every work-item must call it.
INLINE void sum_each(real terms[SUMS], __local SumsScratch *scratch) {
#if GROUP > 1
    #pragma unroll
    for (int c = 0; c < SUMS; c++) scratch->parts[c][LOCAL_ID] = terms[c];
    sync_local();
    if (LOCAL_ID < 16 * SUMS) {
        __local real *part = &scratch->parts[LOCAL_ID / 16][LOCAL_ID % 16];
        *part = group_sum_of_16(part, 16);
    }
    sync_local();
    if (LOCAL_ID < SUMS) scratch->totals[LOCAL_ID] = group_sum_of_16(scratch->parts[LOCAL_ID], 1);
    sync_local();
    #pragma unroll
    for (int c = 0; c < SUMS; c++) terms[c] = scratch->totals[c];
#endif
}
