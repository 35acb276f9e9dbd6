// The program that sorts, and numbers the runs of equal keys.
#include "ops/sort/keys.cl"
#include "ops/sort/radix.cl"
#include "ops/sort/runs.cl"
