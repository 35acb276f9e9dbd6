// The reductions that a map can end in. NO_f is the total of nothing. No f may be a built-in function's name,
// since PoCL makes macros of those.
#include "include/group.h"
#include "map/functions.h"

// What a work-item has folded so far, and for a sum what rounding has taken from that.
typedef struct { lanes value, error; } Total;

#define NO_sum 0
#define NO_least INFINITY
#define NO_greatest (-INFINITY)

// Knuth's two-sum, since one work-item may add very many terms.
INLINE Total add_to_sum(Total total, lanes x) {
    lanes sum = total.value + x, taken = sum - total.value;
    return (Total){sum, total.error + ((total.value - (sum - taken)) + (x - taken))};
}

INLINE Total add_to_least(Total total, lanes x) { return (Total){map_minimum(total.value, x), total.error}; }
INLINE Total add_to_greatest(Total total, lanes x) { return (Total){map_maximum(total.value, x), total.error}; }

INLINE real least(real x, real y) { return map_minimum(x, y); }
INLINE real greatest(real x, real y) { return map_maximum(x, y); }
DEFINE_GROUP_FOLD(group_least, real, least)
DEFINE_GROUP_FOLD(group_greatest, real, greatest)

// Defines `name`, which gives the total of a whole group. The error of an infinite sum is NaN, and is left out.
#define DEFINE_FINISH(name, fold, group_fold)                                                           \
    INLINE real name(Total total, __local real *scratch) {                                              \
        real each[LANES];                                                                               \
        SPREAD(fabs(total.error) <= (lanes)LARGEST ? total.value + total.error : total.value, each);    \
        for (int gap = LANES / 2; gap > 0; gap /= 2)                                                    \
            for (int lane = 0; lane < gap; lane++) each[lane] = fold(each[lane], each[lane + gap]);     \
        return group_fold(each[0], scratch);                                                            \
    }

DEFINE_FINISH(finish_sum, plus, group_sum)
DEFINE_FINISH(finish_least, least, group_least)
DEFINE_FINISH(finish_greatest, greatest, group_greatest)
