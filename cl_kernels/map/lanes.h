// The elements that a work-item of a map has at a time: a native vector on a CPU, and one on a GPU.
#include "include/cpu.h"

#if GROUP == 1
#define LANES VECTOR
typedef realv lanes;

__constant real NUMBERS_OF_LANES[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
#define LANE_NUMBERS load_vector(NUMBERS_OF_LANES)

// Lanes past `count` repeat the first element.
INLINE lanes load_lanes(const __global real *from, long stride, int count) {
    if (stride == 0) return (lanes)*from;
    if (stride == 1 && count == LANES) return load_vector(from);
    real each[LANES];
    for (int lane = 0; lane < LANES; lane++) each[lane] = from[lane < count ? lane * stride : 0];
    return load_vector(each);
}

INLINE void store_lanes(lanes x, __global real *to, long stride, int count) {
    if (stride == 1 && count == LANES) {
        store_vector(x, to);
    } else {
        real each[LANES];
        store_vector(x, each);
        for (int lane = 0; lane < count; lane++) to[lane * stride] = each[lane];
    }
}

#define SPREAD(x, each) store_vector(x, each)
#else
#define LANES 1
typedef real lanes;
#define LANE_NUMBERS ((real)0)

INLINE lanes load_lanes(const __global real *from, long stride, int count) { return *from; }
INLINE void store_lanes(lanes x, __global real *to, long stride, int count) { *to = x; }

#define SPREAD(x, each) (each[0] = (x))
#endif
