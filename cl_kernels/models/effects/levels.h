// The levels of up to three factors, numbered one factor after another.
#include "blas/gram/batch.h"
#include "include/scan.h"

/// Where each factor's levels start, and how many it has. A factor that is not there has none.
typedef struct { uint first[3], count[3]; } Starts;

#define NO_LEVEL UINT_MAX
#define OF_FACTOR(list, factor) ((factor) == 0 ? list[0] : (factor) == 1 ? list[1] : list[2])

INLINE uint level_of(Starts starts, int factor, uint code) {
    return code < OF_FACTOR(starts.count, factor) ? OF_FACTOR(starts.first, factor) + code : NO_LEVEL;
}

INLINE int factor_of(Starts starts, uint level) {
    return level - starts.first[0] < starts.count[0] ? 0 : level - starts.first[1] < starts.count[1] ? 1 : 2;
}
