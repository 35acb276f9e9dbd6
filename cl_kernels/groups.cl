// The program that fits groups of any width and length, around the batched solvers.
#include "models/groups/sums.cl"
#include "models/groups/equations.cl"
#include "models/groups/cholesky.cl"
#include "models/groups/spectral.cl"
