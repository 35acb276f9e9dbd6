// Kernels that do nothing but read, or multiply and add, to find what a device can do at most. Their store never
// happens, but the compiler cannot know that.
#include "include/cpu.h"

#if GROUP == 1
#define PEAK_KERNEL CPU_KERNEL
typedef realv lanes;
#define LANES VECTOR
#define load_lanes load_vector
#define LANE_NUMBERS load_vector(NUMBERS)
#define IS_NEGATIVE(v) any((v) < (lanes)0)
__constant real NUMBERS[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
#else
#define PEAK_KERNEL KERNEL
typedef real4 lanes;
#define LANES 4
#define load_lanes(from) (*(const __global real4 *)(from))
#define LANE_NUMBERS (real4)(0, 1, 2, 3)
#define IS_NEGATIVE(v) (v.s0 + v.s1 + v.s2 + v.s3 < 0)
#endif

/// Independent sums in a work-item, which keep its pipelines full.
#define PEAK_CHAINS 8

INLINE void never_store(const lanes *sums, MATRIX(real, never)) {
    lanes all = 0;
    #pragma unroll
    for (int chain = 0; chain < PEAK_CHAINS; chain++) all += sums[chain];
    if (IS_NEGATIVE(all)) VALUE(never) = 1;
}

/// Reads `x`, which is contiguous, aligned and not negative. It is cut into as many parts as there are chains and
/// groups.
PEAK_KERNEL void read_all(MATRIX(const real, x), MATRIX(real, never)) {
    long part = LENGTH(x) / (PEAK_CHAINS * GROUP_COUNT);
    const __global real *own = &ITEM(x, GROUP_ID * PEAK_CHAINS * part);
    lanes sums[PEAK_CHAINS];
    #pragma unroll
    for (int chain = 0; chain < PEAK_CHAINS; chain++) sums[chain] = 0;
    for (long i = LOCAL_ID * LANES; i < part; i += GROUP * LANES) {
        #pragma unroll
        for (int chain = 0; chain < PEAK_CHAINS; chain++) sums[chain] += load_lanes(own + chain * part + i);
    }
    never_store(sums, PASS(never));
}

/// Makes a multiply-add in each lane of each chain, `turns` times.
PEAK_KERNEL void multiply_add(int turns, MATRIX(real, never)) {
    lanes sums[PEAK_CHAINS], factor = (real)1 / (turns + 1), term = (real)turns;
    #pragma unroll
    for (int chain = 0; chain < PEAK_CHAINS; chain++) sums[chain] = (real)(GLOBAL_ID + chain) + LANE_NUMBERS;
    for (int turn = 0; turn < turns; turn++) {
        #pragma unroll
        for (int chain = 0; chain < PEAK_CHAINS; chain++) sums[chain] = fma(sums[chain], factor, term);
    }
    never_store(sums, PASS(never));
}
