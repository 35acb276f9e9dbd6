// A tile in plain arithmetic. Its team is 4×4 work-items, each with a square of sums in registers. There is no border.
#include "stats/gram/stage.h"

#define OWNED (BLOCK / 4)

typedef struct { real at[OWNED][OWNED]; } Sums;

INLINE void multiply_stage(Sums *sums, const __local real *stage, Tile tile, int lane, int split) {
    const __local real *a = stage + tile.staged_row + lane / 4 * OWNED, *b = stage + tile.staged_col + lane % 4 * OWNED;
    #pragma unroll 2
    for (int k = split; k < DEPTH; k += SPLITS)
        #pragma unroll
        for (int i = 0; i < OWNED; i++)
            #pragma unroll
            for (int j = 0; j < OWNED; j++) sums->at[i][j] = fma(a[k * PITCH + i], b[k * PITCH + j], sums->at[i][j]);
}

INLINE void add_sums(__global wide *partial, long side, bool start, const Sums *sums, Tile tile, int lane) {
    __global wide *corner = partial + (tile.row + lane / 4 * OWNED) * side + tile.col + lane % 4 * OWNED;
    #pragma unroll
    for (int i = 0; i < OWNED; i++)
        #pragma unroll
        for (int j = 0; j < OWNED; j++) add_run(corner + i * side + j, sums->at[i][j], start);
}
