// The small triangles at which recursive algorithms end. One fits in local memory, packed column by column.
#include "include/real.h"

/// The largest triangle that one kernel handles.
#define LEAF 64
#define PACKED_SIZE (LEAF * (LEAF + 1) / 2)

// Where element (i, j) is, for i ≥ j.
INLINE int packed(int i, int j) { return j * (2 * LEAF - 1 - j) / 2 + i; }

// x / d, given `inverse` = 1 / d. The correction makes it as accurate as a division, at a fraction of the latency.
#define QUOTIENT(x, d, inverse) fma(fma(-(x) * (inverse), d, x), inverse, (x) * (inverse))
