// The program behind src/ops, and the parts of src/blas that are reductions.
#include "ops/elementwise.cl"
#include "ops/reduce.cl"
#include "ops/search.cl"
#include "ops/triangle.cl"
