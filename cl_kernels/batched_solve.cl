// The program behind Cholesky, LU and the solves of stacks of small matrices.
#include "batched/cholesky.cl"
#include "batched/solve.cl"
