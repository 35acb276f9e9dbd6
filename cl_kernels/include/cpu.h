// The native vector of the CPU kernels. Needs VECTOR: the reals in one.
#include "include/real.h"

typedef JOIN(REAL, VECTOR) realv;
#define load_vector(from) JOIN(vload, VECTOR)(0, from)
#define store_vector(x, to) JOIN(vstore, VECTOR)(x, 0, to)

#if VECTOR * REAL_BITS == 512 && defined(__AVX512F__)
// Without this, clang splits each 512-bit vector in two.
#define CPU_KERNEL KERNEL_OF(1) __attribute__((min_vector_width(512)))
#else
#define CPU_KERNEL KERNEL_OF(1)
#endif

// A hint, which may name any address. OpenCL's own `prefetch` does nothing on PoCL.
INLINE void prefetch_line(const __global void *at) {
#if defined(__x86_64__) || defined(__aarch64__)
    __builtin_prefetch((const void *)(size_t)at);
#endif
}

// In a tree.
INLINE real sum_lanes(realv lanes) {
#if VECTOR == 16
    real8 eight = lanes.lo + lanes.hi;
    real4 four = eight.lo + eight.hi;
#elif VECTOR == 8
    real4 four = lanes.lo + lanes.hi;
#else
    real4 four = lanes;
#endif
    return (four.x + four.z) + (four.y + four.w);
}
