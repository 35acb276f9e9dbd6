// The weighted Gram matrix of a batch in its frame: the hot path of a fit. Needs METHOD, and what its file asks for.
#include "include/pair.h"

/// The CPUs' engine.
#define ON_CPU 0
/// The portable engine.
#define IN_PANELS 1
/// The matrix units, on narrow data.
#define NARROW 2
/// The matrix units' engine.
#define WIDE_TILES 3

#if METHOD == ON_CPU
#include "blas/gram/cpu.cl"
#elif METHOD == IN_PANELS
#include "blas/gram/portable.cl"
#elif METHOD == NARROW
#include "blas/gram/narrow/multiply.cl"
#else
#include "blas/gram/wide/border.cl"
#include "blas/gram/wide/multiply.cl"
#endif
#include "blas/gram/totals.cl"
