// Nothing but multiply-adds, to time a type's arithmetic. Needs REAL and REAL8: the type, and its vector of eight.
// It is built and launched beneath the typed launchers, before there is a context.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

// Eight chains keep the pipelines full. The store never happens, but the compiler cannot know that.
__kernel void multiply_add(int turns, __global int *never) {
    REAL8 x = (REAL8)(1, 2, 3, 4, 5, 6, 7, 8) + (REAL)get_global_id(0);
    REAL8 factor = (REAL)1 / (turns + 1), term = (REAL)turns;
    for (int turn = 0; turn < turns; turn++) {
        #pragma unroll
        for (int step = 0; step < 8; step++) x = x * factor + term;
    }
    if (x.s0 + x.s1 + x.s2 + x.s3 + x.s4 + x.s5 + x.s6 + x.s7 < 0) *never = 1;
}
