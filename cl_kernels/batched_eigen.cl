// The program behind the eigenpairs of stacks of small matrices.
#include "batched/eigen.cl"
