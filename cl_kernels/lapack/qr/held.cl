// One step of a QR panel on a GPU. Needs OWN_ROWS and OWN_COLS.
//
// A group holds a strip of OWN_COLS whole columns in registers, OWN_ROWS rows to a work-item. In step s, each strip
// from s on takes the reflectors of strip s - 1, and strip s is then factored. So a strip costs one launch. The panel's
// columns are contiguous. Each ends as its reflector from the diagonal down, and as R above that.
#define SUMS OWN_COLS
#include "include/sums.h"
#include "lapack/householder.h"

#define ROW(r) (top + (r) * GROUP + LOCAL_ID)

INLINE void multiply_strip(const real v[OWN_ROWS], real strip[OWN_COLS][OWN_ROWS], real products[OWN_COLS]) {
    #pragma unroll
    for (int c = 0; c < OWN_COLS; c++) {
        products[c] = 0;
        #pragma unroll
        for (int r = 0; r < OWN_ROWS; r++) products[c] = fma(v[r], strip[c][r], products[c]);
    }
}

KERNEL void geqrf_strip(long step, MATRIX(real, a), MATRIX(real, diagonal)) {
    __local SumsScratch scratch;
    __local real heads[2][OWN_COLS];
    long pitch = COL_STRIDE(a), col = (step + GROUP_ID) * OWN_COLS;
    int rows = ROWS(a), cols = min((long)OWN_COLS, COLS(a) - col), top = max(step - 1, 0L) * OWN_COLS;
    int owed = step > 0 ? OWN_COLS : 0, factored = GROUP_ID == 0 ? cols : 0;
    const __global real *last = &AT(a, 0, top);
    __global real *own = &AT(a, 0, col);

    real strip[OWN_COLS][OWN_ROWS], v[OWN_ROWS], products[OWN_COLS];
    #pragma unroll
    for (int c = 0; c < OWN_COLS; c++)
        #pragma unroll
        for (int r = 0; r < OWN_ROWS; r++) strip[c][r] = c < cols && ROW(r) < rows ? own[c * pitch + ROW(r)] : 0;
    for (int k = 0; k < owed; k++) {
        #pragma unroll
        for (int r = 0; r < OWN_ROWS; r++) v[r] = top + k <= ROW(r) && ROW(r) < rows ? last[k * pitch + ROW(r)] : 0;
        multiply_strip(v, strip, products);
        sum_each(products, &scratch);
        #pragma unroll
        for (int c = 0; c < OWN_COLS; c++)
            #pragma unroll
            for (int r = 0; r < OWN_ROWS; r++) strip[c][r] = fma(-v[r], products[c], strip[c][r]);
    }

    // Each finished column is stored and the others move up, so that every step has the same code.
    for (int k = 0; k < factored; k++) {
        int j = col + k;
        __local real *head = heads[k % 2];
        #pragma unroll
        for (int c = 0; c < OWN_COLS; c++)
            if (ROW(0) == j) head[c] = strip[c][0];
        #pragma unroll
        for (int r = 0; r < OWN_ROWS; r++) v[r] = ROW(r) > j ? strip[0][r] : 0;
        multiply_strip(v, strip, products);
        sum_each(products, &scratch);
        Reflection reflection = reflection_of(head[0], products[0]);
        if (LOCAL_ID == 0) ITEM(diagonal, j) = reflection.coupling;
        #pragma unroll
        for (int c = 1; c < OWN_COLS; c++) products[c] = along_reflector(reflection, head[0], head[c], products[c]);
        #pragma unroll
        for (int r = 0; r < OWN_ROWS; r++) {
            real entry = r == 0 && ROW(r) == j ? reflector_head(reflection, head[0]) : v[r] * reflection.scale;
            if (ROW(r) < rows) own[k * pitch + ROW(r)] = r == 0 && ROW(r) < j ? strip[0][r] : entry;
            #pragma unroll
            for (int c = 1; c < OWN_COLS; c++) strip[c - 1][r] = fma(-entry, products[c], strip[c][r]);
        }
    }
    #pragma unroll
    for (int c = 0; c < OWN_COLS; c++)
        #pragma unroll
        for (int r = 0; r < OWN_ROWS; r++)
            if (c < cols - factored && ROW(r) < rows) own[c * pitch + ROW(r)] = strip[c][r];
}
