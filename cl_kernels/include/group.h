// Reductions over a work-group, in a fixed order. Every work-item must call them, and each gets the result.
// `scratch` holds GROUP values.
#include "include/real.h"

// Defines `name`, and `name_of_16`, which folds sixteen values `gap` apart in a tree. Two rounds of that cover a GPU's
// group with few barriers.
#define DEFINE_GROUP_FOLD(name, type, fold)                                                      \
    INLINE type name##_of_4(const __local type *x, int gap) {                                    \
        return fold(fold(x[0], x[gap]), fold(x[2 * gap], x[3 * gap]));                           \
    }                                                                                            \
    INLINE type name##_of_16(const __local type *x, int gap) {                                   \
        return fold(fold(name##_of_4(x, gap), name##_of_4(x + 4 * gap, gap)),                    \
                    fold(name##_of_4(x + 8 * gap, gap), name##_of_4(x + 12 * gap, gap)));        \
    }                                                                                            \
    INLINE type name(type x, __local type *scratch) {                                            \
        if (GROUP == 1) return x;                                                                \
        scratch[LOCAL_ID] = x;                                                                   \
        sync_local();                                                                            \
        if (LOCAL_ID < 16) scratch[LOCAL_ID] = name##_of_16(scratch + LOCAL_ID, 16);             \
        sync_local();                                                                            \
        type result = name##_of_16(scratch, 1);                                                  \
        sync_local();                                                                            \
        return result;                                                                           \
    }

// The same fold in a tenth of the code and three more barriers, for kernels whose compile time matters more.
#define DEFINE_COMPACT_GROUP_FOLD(name, type, fold)                                                          \
    INLINE type name(type own, __local type *scratch) {                                                      \
        if (GROUP == 1) return own;                                                                          \
        __local type *x = scratch + LOCAL_ID;                                                                \
        *x = own;                                                                                            \
        sync_local();                                                                                        \
        _Pragma("unroll 1") for (int gap = GROUP / 4; gap > 0; gap /= 4) {                                   \
            if (LOCAL_ID < gap) *x = fold(fold(x[0], x[gap]), fold(x[2 * gap], x[3 * gap]));                 \
            sync_local();                                                                                    \
        }                                                                                                    \
        type result = *scratch;                                                                              \
        sync_local();                                                                                        \
        return result;                                                                                       \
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
    #pragma unroll 4
    FOR_SHARE(i, done, length) sum = fma(x[i], y[i], sum);
    return group_sum(sum, scratch);
}
