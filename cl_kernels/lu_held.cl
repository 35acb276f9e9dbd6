// The program that factors a GPU's LU panels in registers.
#include "lapack/lu/held.cl"
