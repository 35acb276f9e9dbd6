// Partial pivoting: the entry of largest magnitude wins, and the first of equals. NaN counts as infinite.
#include "include/group.h"
#include "lapack/number.h"

typedef struct { real size; int row; } Candidate;

INLINE Candidate no_candidate(void) {
    Candidate none = {-1, INT_MAX};
    return none;
}

INLINE Candidate better(Candidate a, Candidate b) {
    bool is_first = (a.size > b.size) | ((a.size == b.size) & (a.row < b.row));
    Candidate best = {is_first ? a.size : b.size, is_first ? a.row : b.row};
    return best;
}

DEFINE_GROUP_FOLD(group_best, Candidate, better)

// Below a pivot of zero all is zero, and stays so.
INLINE Divisor pivot_divisor(real pivot) { return divisor_of(pivot == 0 ? 1 : pivot); }
