// Row interchanges on a CPU, a few columns at a time.
#include "include/cpu.h"
#include "lapack/lu/interchange/order.h"

#define ABREAST 8

CPU_KERNEL void interchange(Interchanges all, MATRIX(const int, pivots), MATRIX(real, a)) {
    long end = share_start(all, COLS(a), GROUP_ID + 1);
    for (long col = share_start(all, COLS(a), GROUP_ID); col < end; col += ABREAST)
        for (int k = 0; k < all.count; k++) {
            int2 rows = interchange_of(all, k, ROWS(a), PASS(pivots));
            for (long j = col; j < min(col + ABREAST, end); j++) {
                __global real *column = &AT(a, 0, column_of(all, j));
                real moved = column[rows.x * ROW_STRIDE(a)];
                column[rows.x * ROW_STRIDE(a)] = column[rows.y * ROW_STRIDE(a)];
                column[rows.y * ROW_STRIDE(a)] = moved;
            }
        }
}
