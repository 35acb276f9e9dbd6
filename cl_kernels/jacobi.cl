// The program that finds a small matrix's eigenpairs in one launch on a GPU.
#include "lapack/eigen/jacobi.cl"
