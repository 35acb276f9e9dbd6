// An LU panel of any height, factored in memory by one group, by Crout's method. Its columns are contiguous. It starts
// at row `first` of the whole matrix, whose rows the pivots count.
#include "lapack/lu/pivot.h"
#if GROUP == 1
#include "include/cpu.h"
#define PANEL_KERNEL CPU_KERNEL
#else
#define PANEL_KERNEL KERNEL
#endif

// Takes the earlier columns' shares out of column j, from the diagonal down.
INLINE void update_column(__global real *start, long pitch, long rows, int j) {
    __global real *column = start + j * pitch;
    long done = j;
#if GROUP == 1
    for (; done + 4 * VECTOR <= rows; done += 4 * VECTOR) {
        realv rest[4];
        #pragma unroll
        for (int v = 0; v < 4; v++) rest[v] = load_vector(column + done + v * VECTOR);
        for (int k = 0; k < j; k++)
            #pragma unroll
            for (int v = 0; v < 4; v++)
                rest[v] = fma((realv)-column[k], load_vector(start + k * pitch + done + v * VECTOR), rest[v]);
        #pragma unroll
        for (int v = 0; v < 4; v++) store_vector(rest[v], column + done + v * VECTOR);
    }
#endif
    FOR_SHARE(i, done, rows) {
        real rest = column[i];
        for (int k = 0; k < j; k++) rest = fma(-column[k], start[k * pitch + i], rest);
        column[i] = rest;
    }
}

PANEL_KERNEL void getrf_panel(int first, MATRIX(real, a), MATRIX(int, pivots)) {
    __local Candidate scratch[GROUP];
    __global real *start = &AT(a, 0, 0);
    long pitch = COL_STRIDE(a), rows = ROWS(a);
    for (int j = 0; j < COLS(a); j++) {
        __global real *column = start + j * pitch;
        update_column(start, pitch, rows, j);
        sync_global();
        Candidate own = no_candidate();
        FOR_SHARE(i, j, rows)
            if (__builtin_expect(!(fabs(column[i]) <= own.size), 0))
                own = better(own, (Candidate){size_of(column[i]), i});
        int chosen = group_best(own, scratch).row;
        if (LOCAL_ID == 0) ITEM(pivots, j) = first + chosen;
        sync_global();
        FOR_SHARE(c, 0, COLS(a)) {
            real moved = start[c * pitch + chosen];
            start[c * pitch + chosen] = start[c * pitch + j];
            start[c * pitch + j] = moved;
        }
        sync_global();
        Divisor pivot = pivot_divisor(column[j]);
        FOR_SHARE(i, j + 1, rows) column[i] = divided(column[i], pivot);
        FOR_SHARE(c, j + 1, COLS(a)) {
            real rest = start[c * pitch + j];
            for (int k = 0; k < j; k++) rest = fma(-start[k * pitch + j], start[c * pitch + k], rest);
            start[c * pitch + j] = rest;
        }
        sync_global();
    }
}
