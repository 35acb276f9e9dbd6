// gemm for any GPU. A group of 256 owns a 64×64 tile of C, and a work-item 4×4 elements of it, 16 apart. Slices of A
// and B pass through local memory, and the next slice is read into registers while the current one is multiplied.
#include "blas/gemm.h"

#define TILE 64
#define DEPTH 16
#define SIDE 16
#define OWNED (TILE / SIDE)
#define LOADS (TILE * DEPTH / GROUP)
// The odd pitch keeps stores along either direction off one bank.
#define PITCH (TILE + 1)

// The TILE lines of an operand that a group multiplies: rows of A, or columns of B.
typedef struct { const __global real *start; long next_line, next_step, lines, steps; } Operand;

// The (line, step) in a slice of a work-item's load. Neighbours read neighbouring addresses.
INLINE int2 place_of(Operand x, int load) {
    int index = load * GROUP + LOCAL_ID;
    return x.next_line <= x.next_step ? (int2)(index % TILE, index / TILE) : (int2)(index / DEPTH, index % DEPTH);
}

INLINE void read_slice(real values[LOADS], Operand x, long first_step) {
    #pragma unroll
    for (int load = 0; load < LOADS; load++) {
        int2 at = place_of(x, load);
        long step = first_step + at.y;
        values[load] = at.x < x.lines && step < x.steps ? x.start[at.x * x.next_line + step * x.next_step] : 0;
    }
}

INLINE void stage_slice(__local real *slice, Operand x, const real values[LOADS]) {
    #pragma unroll
    for (int load = 0; load < LOADS; load++) {
        int2 at = place_of(x, load);
        slice[at.y * PITCH + at.x] = values[load];
    }
}

INLINE void multiply_slices(real sums[OWNED][OWNED], const __local real *a, const __local real *b) {
    #pragma unroll 4
    for (int k = 0; k < DEPTH; k++)
        #pragma unroll
        for (int i = 0; i < OWNED; i++)
            #pragma unroll
            for (int j = 0; j < OWNED; j++)
                sums[i][j] = fma(a[k * PITCH + i * SIDE], b[k * PITCH + j * SIDE], sums[i][j]);
}

KERNEL void gemm(int part, real alpha, real beta, MATRIX(const real, a), MATRIX(const real, b), MATRIX(real, c)) {
    __local real slice_a[DEPTH * PITCH], slice_b[DEPTH * PITCH];
    long down = (ROWS(c) + TILE - 1) / TILE, row = GROUP_ID % down * TILE, col = GROUP_ID / down * TILE;
    long steps = meets_part(part, row, col, TILE, TILE) ? COLS(a) : 0;
    Operand left = {&AT(a, row, 0), ROW_STRIDE(a), COL_STRIDE(a), ROWS(a) - row, steps};
    Operand right = {&AT(b, 0, col), COL_STRIDE(b), ROW_STRIDE(b), COLS(b) - col, steps};
    int own_row = LOCAL_ID % SIDE, own_col = LOCAL_ID / SIDE;

    real sums[OWNED][OWNED] = {{0}}, next_a[LOADS], next_b[LOADS];
    read_slice(next_a, left, 0);
    read_slice(next_b, right, 0);
    for (long k = 0; k < steps; k += DEPTH) {
        stage_slice(slice_a, left, next_a);
        stage_slice(slice_b, right, next_b);
        sync_local();
        read_slice(next_a, left, k + DEPTH);
        read_slice(next_b, right, k + DEPTH);
        multiply_slices(sums, slice_a + own_row, slice_b + own_col);
        sync_local();
    }
    #pragma unroll
    for (int j = 0; j < OWNED; j++)
        #pragma unroll
        for (int i = 0; i < OWNED; i++)
            store_product(part, alpha, sums[i][j], beta, PASS(c), row + own_row + i * SIDE, col + own_col + j * SIDE);
}
