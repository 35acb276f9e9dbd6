// Gram for CPUs. A work-item packs a run of its share into strips three vectors wide, in its own column of `scratch`,
// and multiplies them in register tiles of TILE_ROWS by a strip. Wide data has `jobs` work-items on a share, taking
// tiles in turn.
#include "include/cpu.h"
#include "stats/batch.h"

#define STRIP (3 * VECTOR)
// Half of the vector registers or a little more: AVX-512 has 32, and AVX2 16.
#define TILE_ROWS (VECTOR * REAL_BITS / 64)

#define to_reals JOIN(convert_, JOIN(REAL, VECTOR))
#define to_wides JOIN(convert_, JOIN(WIDE, VECTOR))

// Column j's first element in the packed run. Its next is STRIP further on.
INLINE __global real *packed_column(__global real *run, int j) { return run + j / STRIP * (RUN * STRIP) + j % STRIP; }

// `scales` and `shifts` are the frame as reals.
INLINE void pack_run(__global real *restrict run, BATCH, const __global real *scales, const __global real *shifts,
                     long first, int rows) {
    int by_vector = COL_STRIDE(x) == 1 ? COLS(x) / VECTOR * VECTOR : 0;
    for (int k = 0; k < rows; k++) {
        const __global datum *row = &AT(x, first + k, 0);
        for (int j = 0; j < by_vector; j += VECTOR) {
            realv z = fma(to_reals(load_vector(row + j)), load_vector(scales + j), -load_vector(shifts + j));
            store_vector(z, packed_column(run, j) + k * STRIP);
        }
    }
    for (int j = by_vector; j < VARIABLES; j++) {
        Column column = column_of(PASS_BATCH, j);
        __global real *to = packed_column(run, j);
        real scale = scales[j], shift = shifts[j];
        for (int k = 0; k < rows; k++)
            to[k * STRIP] = fma((real)column.start[(first + k) * column.step], scale, -shift);
    }
}

// As `weigh`, on a packed run. The ones become the roots.
INLINE void weigh_run(__global real *restrict run, BATCH, long first, int rows) {
    for (int k = 0; k < rows; k++) {
        real root = ITEM(roots, first + k);
        packed_column(run, VARIABLES)[k * STRIP] = 1;
        for (int j = 0; j <= VARIABLES; j += VECTOR) {
            __global real *at = packed_column(run, j) + k * STRIP;
            store_vector(root > 0 ? load_vector(at) * root : (realv)0, at);
        }
    }
}

// Adds TILE_ROWS columns from `a` times `vectors` vectors of columns from `b` to the partial at `to`, or starts it.
INLINE void add_tile(__global wide *to, long side, bool start, const __global real *a, const __global real *b, int rows,
                     const int vectors) {
    realv sums[TILE_ROWS][3] = {{0}};
    #pragma unroll 2
    for (int k = 0; k < rows; k++, a += STRIP, b += STRIP)
        #pragma unroll
        for (int i = 0; i < TILE_ROWS; i++)
            #pragma unroll
            for (int v = 0; v < 3; v++)
                if (v < vectors) sums[i][v] = fma((realv)a[i], load_vector(b + v * VECTOR), sums[i][v]);
    #pragma unroll
    for (int i = 0; i < TILE_ROWS; i++)
        #pragma unroll
        for (int v = 0; v < 3; v++) {
            __global wide *at = to + i * side + v * VECTOR;
            if (v < vectors) store_vector(start ? to_wides(sums[i][v]) : to_wides(sums[i][v]) + load_vector(at), at);
        }
}

CPU_KERNEL void gram(int again, long share_rows, long side, int jobs, BATCH, MATRIX(const wide, frame),
                     MATRIX(const int, flags), MATRIX(wide, partials), MATRIX(real, scratch)) {
    if (again && !REFRAMED) return;
    long share = GROUP_ID / jobs, start = share * share_rows, end = min(ROWS(x), start + share_rows);
    __global real *run = &AT(scratch, 0, GROUP_ID), *scales = run + RUN * side, *shifts = scales + side;
    for (int j = 0; j < VARIABLES; j++) {
        scales[j] = SCALE(j);
        shifts[j] = SHIFT(j);
    }
    for (int j = VARIABLES; j < side; j++)
        for (int k = 0; k < RUN; k++) packed_column(run, j)[k * STRIP] = j == VARIABLES;

    for (long first = start; first < end; first += RUN) {
        int rows = min((long)RUN, end - first);
        pack_run(run, PASS_BATCH, scales, shifts, first, rows);
        if (LENGTH(roots) > 0) weigh_run(run, PASS_BATCH, first, rows);
        for (int j = 0; j <= VARIABLES; j += STRIP)
            for (int i = j + (int)(GROUP_ID % jobs) * TILE_ROWS; i <= VARIABLES; i += jobs * TILE_ROWS) {
                __global wide *to = &AT(partials, i * side + j, share);
                const __global real *a = packed_column(run, i), *b = packed_column(run, j);
                // Vectors wholly above the diagonal are left out.
                if (i + TILE_ROWS > j + 2 * VECTOR) add_tile(to, side, first == start, a, b, rows, 3);
                else if (i + TILE_ROWS > j + VECTOR) add_tile(to, side, first == start, a, b, rows, 2);
                else add_tile(to, side, first == start, a, b, rows, 1);
            }
    }
}
