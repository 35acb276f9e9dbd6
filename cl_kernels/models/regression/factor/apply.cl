// Solves with a small root R of the inverse in one launch, where two products would take two. A group for each column.
#include "include/group.h"

/// The most rows of such a root.
#define SMALL_ROOT 64

// Writes `whitened` = R·`sides`. `solved` gets Rᵀ times the first `known` columns of R, and then times as many of
// `whitened` as it has room for.
KERNEL void apply_root(long known, MATRIX(const real, root), MATRIX(const real, sides), MATRIX(real, whitened),
                       MATRIX(real, solved)) {
    __local real column[SMALL_ROOT];
    int n = ROWS(root), j = GROUP_ID - known;
    for (int i = LOCAL_ID; i < n; i += GROUP) {
        real sum = j < 0 ? AT(root, i, GROUP_ID) : 0;
        #pragma unroll 8
        for (int k = 0; k < (j < 0 ? 0 : n); k++) sum = fma(AT(root, i, k), AT(sides, k, j), sum);
        column[i] = sum;
        if (j >= 0) AT(whitened, i, j) = sum;
    }
    sync_local();
    for (int i = LOCAL_ID; i < (GROUP_ID < COLS(solved) ? n : 0); i += GROUP) {
        real sum = 0;
        #pragma unroll 8
        for (int k = 0; k < n; k++) sum = fma(AT(root, k, i), column[k], sum);
        AT(solved, i, GROUP_ID) = sum;
    }
}
