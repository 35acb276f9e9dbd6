// The program that finds the eigenpairs of a matrix whose rows are in unlike units.
#include "lapack/eigen/graded.cl"
