// What the variants of `potrf_panel` share. It factors the lower trapezoid `a` of at most LEAF columns, which starts at
// pivot `first` of the whole factorisation. Every group factors the triangle at the top for itself, which costs less
// than a launch, and solves for its share of the rows below.
//
// The top's factor goes to `corner`. That is the top itself only if no other group could still be reading it.
#include "blas/leaf.h"

#define TRAPEZOID int first, MATRIX(real, a), MATRIX(real, corner), MATRIX(int, info)

INLINE bool is_good_root(real root) { return root > 0 && isfinite(root); }

// `info` keeps the earliest failure. `failure` is LEAF if this panel had none.
INLINE void note_failure(int first, int failure, MATRIX(int, info)) {
    if (GLOBAL_ID == 0 && (first == 0 || VALUE(info) == 0)) VALUE(info) = failure < LEAF ? first + failure + 1 : 0;
}

// Moves corners that were set aside to the diagonal. A group for each.
KERNEL void place_corners(MATRIX(const real, corners), MATRIX(real, a)) {
    long first = GROUP_ID * LEAF;
    FOR_SHARE(e, 0, LEAF * LEAF) {
        int i = e % LEAF, j = e / LEAF;
        if (j <= i) AT(a, first + i, first + j) = AT(corners, i, first + j);
    }
}
