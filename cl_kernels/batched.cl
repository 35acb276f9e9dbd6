// The program that factors stacks of small matrices, each in one launch.
#include "batched/cholesky.cl"
#include "batched/lu.cl"
#include "batched/solve.cl"
#include "batched/qr.cl"
#include "batched/eigen.cl"
#include "batched/svd.cl"
