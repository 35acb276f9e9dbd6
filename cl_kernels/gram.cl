// The Gram matrix of a batch in its frame: the hot path of a fit.
//
// Each variant cuts the rows into shares of `share_rows`, and leaves partial sums of the lower triangle in the columns
// of `partials`, `side` entries a row. It sums runs of RUN rows in `real` and adds each run to a wide partial, since
// one long sum would drift. With `again` set it does nothing unless the frame has been changed.
#ifndef BLOCK
#include "stats/gram/cpu.cl"
#elif BORDER
#include "stats/gram/mma.cl"
#else
#include "stats/gram/portable.cl"
#endif
