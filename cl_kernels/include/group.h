// Reductions over a work-group, in a fixed order. Every work-item must call them, and each gets the result.
// `scratch` holds GROUP values.
#include "include/real.h"

#define DEFINE_GROUP_FOLD(name, type, fold)                                                     \
    INLINE type name(type x, __local type *scratch) {                                           \
        scratch[LOCAL_ID] = x;                                                                  \
        sync_local();                                                                           \
        for (int gap = GROUP / 2; gap > 0; gap /= 2) {                                          \
            if (LOCAL_ID < gap) scratch[LOCAL_ID] = fold(scratch[LOCAL_ID], scratch[LOCAL_ID + gap]); \
            sync_local();                                                                       \
        }                                                                                       \
        type result = scratch[0];                                                               \
        sync_local();                                                                           \
        return result;                                                                          \
    }

INLINE real plus(real a, real b) { return a + b; }

DEFINE_GROUP_FOLD(group_sum, real, plus)
DEFINE_GROUP_FOLD(group_max, real, fmax)
DEFINE_GROUP_FOLD(group_first, long, min)

// The dot product of two contiguous vectors.
INLINE real group_dot(const __global real *x, const __global real *y, long length, __local real *scratch) {
    real sum = 0;
    long done = 0;
#if GROUP == 1
    real8 sums = 0;
    for (; done + 8 <= length; done += 8) sums = fma(vload8(0, x + done), vload8(0, y + done), sums);
    sum = dot(sums.lo + sums.hi, (real4)1);
#endif
    FOR_SHARE(i, done, length) sum = fma(x[i], y[i], sum);
    return group_sum(sum, scratch);
}
