// The program that judges a regression's solution. It computes in the wide type. It takes as long to compile as the
// solve does, so it stands apart.
#include "include/pair.h"
#include "models/regression/diagnostics.cl"
