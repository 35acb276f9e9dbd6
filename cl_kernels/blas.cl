// The program behind matrix products, triangular solves and Cholesky. Needs VECTOR: the elements in a CPU vector.
#if GROUP == 1
#include "blas/gemm_cpu.cl"
#else
#include "blas/gemm_portable.cl"
#endif
#include "blas/trsm.cl"
#include "lapack/potrf.cl"
