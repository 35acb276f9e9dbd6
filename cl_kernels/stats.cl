// The program that takes a batch to its moments, but for the Gram kernel. It computes in the wide type.
#include "include/pair.h"
#include "stats/frame.cl"
#include "stats/audit.cl"
#include "stats/centre.cl"
