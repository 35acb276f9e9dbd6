// Nothing but multiply-adds, to time each type's arithmetic. It is built and launched beneath the typed launchers,
// before there is a context.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

// Eight chains keep the pipelines full. The store never happens, but the compiler cannot know that.
#define DEFINE_MULTIPLY_ADD(real)                                                         \
    __kernel void multiply_add_##real(int turns, __global int *never) {                   \
        real##8 x = (real##8)(1, 2, 3, 4, 5, 6, 7, 8) + (real)get_global_id(0);           \
        real##8 factor = (real)1 / (turns + 1), term = (real)turns;                       \
        for (int turn = 0; turn < turns; turn++) {                                        \
            _Pragma("unroll") for (int step = 0; step < 8; step++) x = x * factor + term; \
        }                                                                                 \
        if (x.s0 + x.s1 + x.s2 + x.s3 + x.s4 + x.s5 + x.s6 + x.s7 < 0) *never = 1;        \
    }

DEFINE_MULTIPLY_ADD(float)
DEFINE_MULTIPLY_ADD(double)
