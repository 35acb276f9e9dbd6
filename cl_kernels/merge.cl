// The program that merges moments. It computes in the wide type.
#include "include/pair.h"
#include "stats/merge.cl"
