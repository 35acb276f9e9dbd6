// The program behind the symmetric eigensolver.
#include "lapack/eigen/scaling.cl"
#include "lapack/eigen/tridiagonalise.cl"
#include "lapack/eigen/bisect.cl"
#include "lapack/eigen/deflate.cl"
#include "lapack/eigen/secular.cl"
#include "lapack/eigen/merge.cl"
