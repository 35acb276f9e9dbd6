// A fit's programs of three types, as one. See `bundled` in src/runtime/program.rs.
#include "stats.cl"
#include "weights.cl"
#include "drift.cl"
#include "refine.cl"
