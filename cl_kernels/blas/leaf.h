// The small triangles at which recursive algorithms end. One fits in local memory, packed row by row.
#include "include/real.h"

// Mirrors `LEAF` in src/blas/trsm.rs.
#define LEAF 64
#define PACKED_SIZE (LEAF * (LEAF + 1) / 2)

INLINE int packed(int i, int j) { return i * (i + 1) / 2 + j; }
