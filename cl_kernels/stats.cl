// The program behind `Moments`, but for the Gram kernel. It computes in the wide type.
#include "include/pair.h"
#include "stats/frame.cl"
#include "stats/totals.cl"
#include "stats/merge.cl"
