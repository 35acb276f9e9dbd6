// The functions of a map, as src/map/expr.rs names them. A truth value is 0 or 1.
#include "map/lanes.h"

// Each operation rounds as it is written.
#pragma OPENCL FP_CONTRACT OFF

#define TRUTH(condition) ((condition) ? (lanes)1 : (lanes)0)

// PoCL's vector forms of these go wrong in the other lanes once one is large or not finite.
#if LANES > 1
#define DEFINE_PERIODIC(f)                                                \
    INLINE lanes map_##f(lanes x) {                                       \
        if (all(fabs(x) < (lanes)0x1p20f)) return f(x);                   \
        real each[LANES];                                                 \
        store_vector(x, each);                                            \
        for (int lane = 0; lane < LANES; lane++) each[lane] = f(each[lane]); \
        return load_vector(each);                                         \
    }
#else
#define DEFINE_PERIODIC(f) INLINE lanes map_##f(lanes x) { return f(x); }
#endif
DEFINE_PERIODIC(sin)
DEFINE_PERIODIC(cos)
DEFINE_PERIODIC(tan)

#define map_neg(x) (-(x))
#define map_abs fabs
#define map_sqrt sqrt
#define map_exp exp
#define map_exp_m1 expm1
#define map_ln log
#define map_ln_1p log1p
#define map_tanh tanh
#define map_erf erf
#define map_floor floor
#define map_ceil ceil
#define map_round round
#define map_is_nan(x) TRUTH((x) != (x))
#define map_is_finite(x) TRUTH(fabs(x) <= (lanes)LARGEST)
#define map_not(x) ((lanes)1 - (x))

#define map_add(x, y) ((x) + (y))
#define map_sub(x, y) ((x) - (y))
#define map_mul(x, y) ((x) * (y))
#define map_div(x, y) ((x) / (y))
#define map_powf pow
#define map_atan2 atan2
#define map_copysign copysign
#define map_minimum(x, y) ((x) < (y) || (x) != (x) ? (x) : (y))
#define map_maximum(x, y) ((x) > (y) || (x) != (x) ? (x) : (y))
#define map_less(x, y) TRUTH((x) < (y))
#define map_less_equal(x, y) TRUTH((x) <= (y))
#define map_greater(x, y) TRUTH((x) > (y))
#define map_greater_equal(x, y) TRUTH((x) >= (y))
#define map_equal(x, y) TRUTH((x) == (y))
#define map_not_equal(x, y) TRUTH((x) != (y))

#define map_mul_add fma
#define map_select(truth, x, y) ((truth) != (lanes)0 ? (x) : (y))
