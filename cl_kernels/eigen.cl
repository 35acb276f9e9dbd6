// The program behind the symmetric eigensolver.
#include "lapack/eigen/scaling.cl"
#if GROUP == 1
#include "lapack/eigen/reduce/cpu.cl"
#else
#include "lapack/eigen/reduce/gpu.cl"
#include "lapack/eigen/reduce/held.cl"
#endif
#include "lapack/eigen/bisect.cl"
#include "lapack/eigen/deflate.cl"
#include "lapack/eigen/secular.cl"
#include "lapack/eigen/merge.cl"
