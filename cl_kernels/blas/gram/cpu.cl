// Gram for CPUs. A work-item packs a run of its share once, in its own column of `scratch`, and the strips serve as
// both operands, so each row is multiplied by the root of its weight. The jobs of a share take tiles in turn. Its
// partial sums are a square, row by row.
#define B_STRIP OWN_ROWS
#define STREAMS false
#define SPLITS 1
#include "blas/gram/split.h"
#include "blas/tile/cpu.h"

#define to_reals JOIN(convert_, JOIN(REAL, VECTOR))
#define to_wides JOIN(convert_, JOIN(WIDE, VECTOR))

// A run of packed rows, the frame as reals, and the roots of the rows' weights.
typedef struct { __global real *strips, *scales, *shifts, *roots; } Packed;

// Column j's first element. Its next is OWN_ROWS further on.
INLINE __global real *packed_column(Packed run, int j) {
    return run.strips + j / OWN_ROWS * (RUN * OWN_ROWS) + j % OWN_ROWS;
}

// VECTOR neighbouring columns of one row, which need not be contiguous.
INLINE realv load_across(const __global datum *from, long step) {
    union { JOIN(DATUM, VECTOR) all; datum at[VECTOR]; } values;
    #pragma unroll
    for (int e = 0; e < VECTOR; e++) values.at[e] = from[e * step];
    return to_reals(values.all);
}

INLINE void pack_vector(Packed run, realv values, int k, int j, const bool weighted) {
    realv z = fma(values, load_vector(run.scales + j), -load_vector(run.shifts + j));
    if (weighted) z = run.roots[k] > 0 ? z * run.roots[k] : (realv)0;
    store_vector(z, packed_column(run, j) + k * OWN_ROWS);
}

INLINE void pack_run(Packed run, BATCH, long first, int rows, const bool weighted) {
    for (int k = 0; k < (weighted ? rows : 0); k++) {
        run.roots[k] = sqrt(fmax((real)ITEM(weights, first + k), (real)0));
        packed_column(run, VARIABLES)[k * OWN_ROWS] = run.roots[k];
    }
    int by_vector = COLS(x) / VECTOR * VECTOR;
    if (COL_STRIDE(x) == 1) {
        for (int k = 0; k < rows; k++)
            for (int j = 0; j < by_vector; j += VECTOR)
                pack_vector(run, to_reals(load_vector(&AT(x, first + k, 0) + j)), k, j, weighted);
    } else {
        for (int j = 0; j < by_vector; j += VECTOR)
            for (int k = 0; k < rows; k++) {
                // Too many columns are on the go for the processor to see that each is read in order.
                prefetch_line(&AT(x, first + RUN + k, j + k % VECTOR));
                pack_vector(run, load_across(&AT(x, first + k, j), COL_STRIDE(x)), k, j, weighted);
            }
    }
    for (int j = by_vector; j < VARIABLES; j++) {
        Column column = column_of(PASS_BATCH, j);
        __global real *to = packed_column(run, j);
        real scale = run.scales[j], shift = run.shifts[j];
        for (int k = 0; k < rows; k++) {
            real z = fma((real)column.start[(first + k) * column.step], scale, -shift);
            to[k * OWN_ROWS] = !weighted ? z : run.roots[k] > 0 ? z * run.roots[k] : 0;
        }
    }
}

// The engine's tile at (i, j) is rows j on and columns i on of the partial sums.
struct Hooks { __global wide *partial; long side; bool is_first; };

// Vectors wholly above the diagonal are left out.
INLINE int wanted_vectors(const Hooks *hooks, int i, int j) { return (j + OWN_COLS - i + VECTOR - 1) / VECTOR; }

INLINE void store_sums(const Hooks *hooks, const Sums *sums, int i, int j, const int vectors) {
    #pragma unroll
    for (int row = 0; row < OWN_COLS; row++)
        #pragma unroll
        for (int v = 0; v < DOWN; v++) {
            __global wide *at = hooks->partial + (j + row) * hooks->side + i + v * VECTOR;
            JOIN(WIDE, VECTOR) run = to_wides(sums->at[row][v]);
            if (v < vectors) store_vector(hooks->is_first ? run : run + load_vector(at), at);
        }
}

INLINE Partials partials_of(Split split, int i, int j) {
    Partials own = {(long)i * split.side + j, (long)split.side * split.side, 0, split.shares};
    return own;
}

INLINE wide value_of(wide partial) { return partial; }

// Adds the rows `from`..`to` of each share, which are whole runs, to its sums of the rows before.
CPU_KERNEL void gram_on_cpu(Split split, long from, long to, GRAM, MATRIX(real, scratch)) {
    if (IS_SKIPPED) return;
    long share = GROUP_ID / split.jobs, side = split.side, start = share * split.share_rows;
    long end = start + min(to, (long)rows_of(split, share, ROWS(x)));
    __global real *own = &AT(scratch, 0, GROUP_ID);
    Packed run = {own, own + RUN * side, own + (RUN + 1) * side, own + (RUN + 2) * side};
    for (int j = 0; j < VARIABLES; j++) {
        run.scales[j] = SCALE(j);
        run.shifts[j] = SHIFT(j);
    }
    for (int j = VARIABLES; j < side; j++)
        for (int k = 0; k < RUN; k++) packed_column(run, j)[k * OWN_ROWS] = j == VARIABLES;

    for (long first = start + from; first < end; first += RUN) {
        int rows = min((long)RUN, end - first);
        if (LENGTH(weights) > 0) pack_run(run, PASS_BATCH, first, rows, true);
        else pack_run(run, PASS_BATCH, first, rows, false);
        Hooks hooks = {&ITEM(partials, share * side * side), side, first == start};
        for (int i = 0; i <= VARIABLES; i += OWN_ROWS)
            for (int j = i + (int)(GROUP_ID % split.jobs) * OWN_COLS; j <= VARIABLES; j += split.jobs * OWN_COLS)
                multiply_tile(&hooks, run.strips, run.strips, RUN, rows, i, j);
    }
}
