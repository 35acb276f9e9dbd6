// The program around a gradient pass. It computes in pairs of the wide type.
#include "include/pair.h"
#include "models/regression/gradient/ends.cl"
