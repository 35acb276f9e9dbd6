// A fit's programs of one type, as one. See `bundled` in src/runtime/program.rs.
#include "regression.cl"
#include "diagnosis.cl"
#include "blas.cl"
#include "merge.cl"
