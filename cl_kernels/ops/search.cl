// Kernels that find an index in a vector.
#include "include/real.h"

// An element in the running for the extreme magnitude. A negative index stands for none.
typedef struct { real key; long index; } Candidate;

// NaN wins, then the larger key, then the earlier index.
INLINE Candidate better(Candidate a, Candidate b) {
    if (a.index < 0 || b.index < 0) return a.index < 0 ? b : a;
    if (isnan(a.key) != isnan(b.key)) return isnan(a.key) ? a : b;
    if (a.key < b.key || a.key > b.key) return a.key > b.key ? a : b;
    return a.index < b.index ? a : b;
}

// winners(g) is the index at which sign·|x| is largest among group g's `segment` entrants. The entrants are the indices
// in `shortlist` if `shortlisted` is set, and all of x otherwise.
KERNEL void find_extreme(real sign, long segment, flag shortlisted, MATRIX(const real, x),
                         MATRIX(const long, shortlist), MATRIX(long, winners)) {
    __local Candidate best[GROUP];
    Candidate own = {0, -1};
    long start = GROUP_ID * segment, end = min(shortlisted ? LENGTH(shortlist) : LENGTH(x), start + segment);
    FOR_SHARE(i, start, end) {
        long index = shortlisted ? ITEM(shortlist, i) : i;
        Candidate entrant = {sign * fabs(ITEM(x, index)), index};
        own = better(own, entrant);
    }
    best[LOCAL_ID] = own;
    for (int gap = GROUP / 2; gap > 0; gap /= 2) {
        sync_local();
        if (LOCAL_ID < gap) best[LOCAL_ID] = better(best[LOCAL_ID], best[LOCAL_ID + gap]);
    }
    if (LOCAL_ID == 0) ITEM(winners, GROUP_ID) = best[0].index;
}

// Bisects an ascending x, which may end in NaNs, for its first element above the threshold.
KERNEL_OF(1) void first_above(real threshold, MATRIX(const real, x), MATRIX(long, index)) {
    long low = 0, high = LENGTH(x);
    while (low < high) {
        long middle = low + (high - low) / 2;
        if (ITEM(x, middle) <= threshold) low = middle + 1;
        else high = middle;
    }
    VALUE(index) = low < LENGTH(x) && ITEM(x, low) > threshold ? low : LENGTH(x);
}
