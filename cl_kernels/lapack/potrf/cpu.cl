// A Cholesky panel on a CPU.
#include "blas/trsm/strips.h"
#include "lapack/potrf/panel.h"

CPU_KERNEL void potrf_panel(TRAPEZOID) {
    __local real triangle[PACKED_SIZE], strip[LEAF * STRIP];
    int n = COLS(a), failure = LEAF;
    for (int j = 0; j < n; j++) {
        __local real *column = triangle + packed(0, j);
        for (int i = j; i < n; i++) strip[i] = AT(a, i, j);
        for (int k = 0; k < j; k++) {
            const __local real *earlier = triangle + packed(0, k);
            for (int i = j; i < n; i++) strip[i] = fma(-earlier[j], earlier[i], strip[i]);
        }
        column[j] = sqrt(strip[j]);
        for (int i = j + 1; i < n; i++) column[i] = strip[i] / column[j];
        if (!is_good_root(column[j])) failure = min(failure, j);
        for (int i = j; i < n && GROUP_ID == 0; i++) AT(corner, i, j) = column[i];
    }
    note_failure(first, failure, PASS(info));
    Sides below = {&AT(a, n, 0), COL_STRIDE(a), ROW_STRIDE(a)};
    substitute(triangle, n, 1, below, ROWS(a) - n, strip);
}
