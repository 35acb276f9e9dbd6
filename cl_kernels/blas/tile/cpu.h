// The tile engine for CPUs. The instance packs blocks of A and B into strips, each stored step by step. The engine
// multiplies them in register tiles of OWN_ROWS × OWN_COLS, whose columns are whole vectors. A strip of A has OWN_ROWS
// lines, and one of B has B_STRIP, a multiple of OWN_COLS.
#include "blas/tile/operand.h"
#include "include/cpu.h"

// The vectors in a column of the register tile.
#define DOWN (OWN_ROWS / VECTOR)

typedef struct { realv at[OWN_COLS][DOWN]; } Sums;

// Hook: how many leading vectors of the tile at (i, j) are wanted. It may prefetch what the store will need.
INLINE int wanted_vectors(const Hooks *hooks, int i, int j);
// Hook: takes that many vectors of each column of the tile at (i, j).
INLINE void store_sums(const Hooks *hooks, const Sums *sums, int i, int j, const int vectors);

// With STREAMS set, the blocks are too large for the nearest cache, and the next strips are prefetched.
INLINE void multiply_strips(const Hooks *hooks, const __global real *a, const __global real *b, int depth, int row,
                            int col, const int vectors) {
    Sums sums;
    #pragma unroll
    for (int piece = 0; piece < DOWN * OWN_COLS; piece++) sums.at[piece / DOWN][piece % DOWN] = 0;
    #pragma unroll 2
    for (int k = 0; k < depth; k++, a += OWN_ROWS, b += B_STRIP) {
        realv column[DOWN];
        #pragma unroll
        for (int i = 0; i < DOWN; i++) {
            if (i < vectors) column[i] = load_vector(a + i * VECTOR);
            if (STREAMS) prefetch_line(a + 8 * OWN_ROWS + i * VECTOR);
        }
        if (STREAMS) prefetch_line(b + depth * B_STRIP);
        #pragma unroll
        for (int j = 0; j < OWN_COLS; j++)
            #pragma unroll
            for (int i = 0; i < DOWN; i++)
                if (i < vectors) sums.at[j][i] = fma(column[i], (realv)b[j], sums.at[j][i]);
    }
    store_sums(hooks, &sums, row, col, vectors);
}

// The tile at (i, j) of the product of two packed blocks, whose strips have room for `room` steps and hold `depth`.
INLINE void multiply_tile(const Hooks *hooks, const __global real *a, const __global real *b, int room, int depth,
                          int i, int j) {
    int vectors = wanted_vectors(hooks, i, j);
    a += i * room;
    b += (j - j % B_STRIP) * room + j % B_STRIP;
    if (vectors >= DOWN) multiply_strips(hooks, a, b, depth, i, j, DOWN);
    else if (vectors >= 2) multiply_strips(hooks, a, b, depth, i, j, 2);
    else if (vectors == 1) multiply_strips(hooks, a, b, depth, i, j, 1);
}
