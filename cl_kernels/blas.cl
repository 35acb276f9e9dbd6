// The program behind triangular solves and Cholesky.
#if GROUP == 1
#include "blas/trsm/cpu.cl"
#include "lapack/potrf/cpu.cl"
#else
#include "blas/trsm/gpu.cl"
#include "lapack/potrf/gpu.cl"
#endif
