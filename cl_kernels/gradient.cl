// The program behind a pass that sums the features times a function of each row's linear predictor.
#include "include/pair.h"
#if GROUP == 1
#include "models/regression/gradient/cpu.cl"
#else
#include "models/regression/gradient/gpu.cl"
#endif
