// The program behind the singular value decomposition.
#if GROUP == 1
#include "lapack/svd/reduce/cpu.cl"
#else
#include "lapack/svd/reduce/gpu.cl"
#include "lapack/svd/reduce/held.cl"
#endif
#include "lapack/svd/ends.cl"
