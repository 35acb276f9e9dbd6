// The program behind matrix products. Needs VARIANT, and what that variant's file asks for.
#if VARIANT == 0
#include "blas/gemm/cpu.cl"
#elif VARIANT == 1
#include "blas/gemm/portable.cl"
#else
#include "blas/gemm/mma.cl"
#endif
#include "blas/gemm/splits.cl"
