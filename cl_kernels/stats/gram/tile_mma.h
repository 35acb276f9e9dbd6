// A tile on NVIDIA's f64 matrix units. Its team is a warp, and a block is one or two halves of 16 columns.
//
// A lane reads columns 2g and 2g + 1 of a half in one load. They serve as the instruction's rows g and g + 8, and as column
// g of two separate products, one for each parity. A tile on the diagonal has no use for its upper corner, and spends those
// instructions on its block times the border of 8 columns. So the targets and the ones cost next to nothing.
#include "include/ptx.h"
#include "stats/gram/stage.h"

#define HALVES (BLOCK / 16)

// Which accumulator holds what. The upper corner comes last, so that the border can take its place.
#define PRODUCT(i, j, parity) (2 * ((j) > (i) ? 3 : (i) + (j)) + (parity))
#define EDGE(i) (HALVES * (HALVES + 1) + (i))
#define CORNER EDGE(HALVES)

typedef struct { double at[CORNER + 1][4]; } Sums;

INLINE void load_halves(double2 halves[HALVES], const __local double *block, int g) {
    #pragma unroll
    for (int i = 0; i < HALVES; i++) halves[i] = *(const __local double2 *)(block + 16 * i + 2 * g);
}

INLINE void multiply_halves(Sums *sums, const double2 a[HALVES], const double2 b[HALVES], const bool lower_only) {
    #pragma unroll
    for (int i = 0; i < HALVES; i++)
        #pragma unroll
        for (int j = 0; j < HALVES; j++)
            if (j <= i || !lower_only) {
                warp_multiply(sums->at[PRODUCT(i, j, 0)], a[i], b[j].x);
                warp_multiply(sums->at[PRODUCT(i, j, 1)], a[i], b[j].y);
            }
}

INLINE void multiply_stage(Sums *sums, const __local double *stage, Tile tile, int lane, int split) {
    const __local double *row = stage + (4 * split + lane % 4) * PITCH;
    double2 a[HALVES], b[HALVES];
    if (STAGED > 1 && tile.row != tile.col) {
        #pragma unroll
        for (int k = 0; k < DEPTH; k += 4 * SPLITS) {
            load_halves(a, row + k * PITCH + tile.staged_row, lane / 4);
            load_halves(b, row + k * PITCH + tile.staged_col, lane / 4);
            multiply_halves(sums, a, b, false);
        }
        return;
    }
    #pragma unroll
    for (int k = 0; k < DEPTH; k += 4 * SPLITS) {
        load_halves(a, row + k * PITCH + tile.staged_row, lane / 4);
        double border = row[k * PITCH + STAGED * BLOCK + lane / 4];
        multiply_halves(sums, a, a, true);
        #pragma unroll
        for (int i = 0; i < HALVES; i++) warp_multiply(sums->at[EDGE(i)], a[i], border);
        if (tile.row == 0) warp_multiply(sums->at[CORNER], (double2)border, border);
    }
}

INLINE void add_sums(__global double *partial, long side, bool start, const Sums *sums, Tile tile, int lane) {
    int g = lane / 4, t = lane % 4;
    long border = side - BORDER;
    #pragma unroll
    for (int i = 0; i < HALVES; i++)
        #pragma unroll
        for (int h = 0; h < 2; h++) {
            long row = tile.row + 16 * i + 2 * g + h;
            #pragma unroll
            for (int j = 0; j < HALVES; j++) {
                if (j > i && tile.row == tile.col) continue;
                const double *even = sums->at[PRODUCT(i, j, 0)] + 2 * h, *odd = sums->at[PRODUCT(i, j, 1)] + 2 * h;
                __global double4 *to = (__global double4 *)(partial + row * side + tile.col + 16 * j + 4 * t);
                double4 run = (double4)(even[0], odd[0], even[1], odd[1]);
                *to = start ? run : *to + run;
            }
            #pragma unroll
            for (int e = 0; e < 2; e++)
                if (tile.row == tile.col) add_run(partial + (border + 2 * t + e) * side + row, sums->at[EDGE(i)][2 * h + e], start);
        }
    #pragma unroll
    for (int e = 0; e < 2; e++)
        if (tile.row == 0) add_run(partial + (border + g) * side + border + 2 * t + e, sums->at[CORNER][e], start);
}
