// The program behind src/ops, and the parts of src/blas that are reductions.
#include "ops/elementwise.cl"
#if GROUP == 1
#include "ops/fold/cpu.cl"
#else
#include "ops/fold/gpu.cl"
#endif
#include "ops/search.cl"
#include "ops/triangle.cl"
