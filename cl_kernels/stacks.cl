// The program of small steps around factorisations, most of which serve a stack of matrices.
#include "batched/figures.cl"
#include "batched/product.cl"
#include "lapack/verdict.cl"
