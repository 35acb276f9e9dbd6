// The program behind the SVD of stacks of small matrices.
#include "batched/svd.cl"
