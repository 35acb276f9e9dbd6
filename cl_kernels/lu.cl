// The program behind the LU factorisation and its solves.
#include "lapack/lu/panel.cl"
#if GROUP == 1
#include "lapack/lu/interchange/cpu.cl"
#else
#include "lapack/lu/interchange/gpu.cl"
#endif
#include "lapack/lu/condition.cl"
