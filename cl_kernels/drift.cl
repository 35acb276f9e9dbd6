// The program that measures the drift of plain sums, which most first fits need not wait for.
#include "include/pair.h"
#include "stats/drift.cl"
