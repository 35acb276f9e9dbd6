// The program that checks a batch's weights. It computes in the wide type.
#include "include/pair.h"
#include "stats/weights.cl"
