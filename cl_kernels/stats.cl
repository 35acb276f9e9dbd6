// The program behind `Moments`, but for the Gram kernel. It computes in the wide type.
// Needs RUN_BITS: the width of the type that the Gram kernel sums its runs in.
#include "include/pair.h"
#include "stats/weights.cl"
#include "stats/frame.cl"
#include "stats/drift.cl"
#include "stats/totals.cl"
#include "stats/merge.cl"
#include "stats/wide/border.cl"
#include "stats/wide/gather.cl"
