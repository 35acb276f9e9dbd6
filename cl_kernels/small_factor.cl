// The program that factors small normal equations on a GPU. It computes in the wide type.
#include "models/regression/factor/held.cl"
