// gemm for CPUs. Each work-item takes blocks of C in turn, packs the slices of A and B that a block needs into its own
// column of `scratch`, and multiplies them in register tiles of two vectors by six columns.
#include "blas/gemm.h"
#include "include/cpu.h"

#define TILE_ROWS (2 * VECTOR)
#define TILE_COLS 6

// Mirrors `Blocks` in src/blas/gemm.rs. Rows and columns are whole tiles.
typedef struct { int rows, cols, depth; } Blocks;

// Packs `count` lines of `depth` elements into strips of `width` lines, each stored step by step and padded with zeros.
INLINE void pack(__global real *restrict to, const __global real *restrict from, long next_line, long next_step,
                 int count, int depth, const int width) {
    for (int first = 0; first < count; first += width, to += width * depth, from += width * next_line) {
        if (first + width > count) {
            for (int k = 0; k < depth; k++)
                for (int i = 0; i < width; i++)
                    to[k * width + i] = first + i < count ? from[i * next_line + k * next_step] : 0;
        } else if (next_line == 1) {
            for (int k = 0; k < depth; k++)
                #pragma unroll
                for (int i = 0; i < width; i++) to[k * width + i] = from[i + k * next_step];
        } else {
            for (int k = 0; k < depth; k++)
                #pragma unroll
                for (int i = 0; i < width; i++) to[k * width + i] = from[i * next_line + k * next_step];
        }
    }
}

INLINE void multiply_tile(realv sums[TILE_COLS][2], const __global real *a, const __global real *b, int depth) {
    #pragma unroll
    for (int j = 0; j < TILE_COLS; j++) sums[j][0] = sums[j][1] = 0;
    #pragma unroll 2
    for (int k = 0; k < depth; k++, a += TILE_ROWS, b += TILE_COLS) {
        realv upper = load_vector(a), lower = load_vector(a + VECTOR);
        #pragma unroll
        for (int j = 0; j < TILE_COLS; j++) {
            sums[j][0] = fma(upper, (realv)b[j], sums[j][0]);
            sums[j][1] = fma(lower, (realv)b[j], sums[j][1]);
        }
    }
}

INLINE void store_tile(int part, real alpha, realv sums[TILE_COLS][2], real beta, MATRIX(real, c), long row, long col) {
    bool inside = row + TILE_ROWS <= ROWS(c) && col + TILE_COLS <= COLS(c)
               && meets_part(part, row, col + TILE_COLS - 1, 1, 1) && meets_part(part, row + TILE_ROWS - 1, col, 1, 1);
    if (inside && ROW_STRIDE(c) == 1) {
        #pragma unroll
        for (int piece = 0; piece < 2 * TILE_COLS; piece++) {
            __global real *to = &AT(c, row + piece % 2 * VECTOR, col + piece / 2);
            realv product = sums[piece / 2][piece % 2];
            store_vector(beta == 0 ? alpha * product : fma((realv)alpha, product, beta * load_vector(to)), to);
        }
        return;
    }
    real tile[TILE_COLS][TILE_ROWS];
    #pragma unroll
    for (int piece = 0; piece < 2 * TILE_COLS; piece++)
        store_vector(sums[piece / 2][piece % 2], &tile[piece / 2][piece % 2 * VECTOR]);
    for (int j = 0; j < TILE_COLS; j++)
        for (int i = 0; i < TILE_ROWS; i++) store_product(part, alpha, tile[j][i], beta, PASS(c), row + i, col + j);
}

CPU_KERNEL void gemm(int part, real alpha, real beta, MATRIX(const real, a), MATRIX(const real, b), MATRIX(real, c),
                     Blocks blocks, MATRIX(real, scratch)) {
    __global real *packed_a = &AT(scratch, 0, GROUP_ID), *packed_b = packed_a + blocks.rows * blocks.depth;
    long down = (ROWS(c) + blocks.rows - 1) / blocks.rows, across = (COLS(c) + blocks.cols - 1) / blocks.cols;
    for (long block = GROUP_ID; block < down * across; block += get_num_groups(0)) {
        long row = block % down * blocks.rows, col = block / down * blocks.cols;
        int rows = min((long)blocks.rows, ROWS(c) - row), cols = min((long)blocks.cols, COLS(c) - col);
        if (!meets_part(part, row, col, rows, cols)) continue;
        // With no terms at all, one pass still scales C.
        for (long k = 0; k == 0 || k < COLS(a); k += blocks.depth) {
            int depth = min((long)blocks.depth, COLS(a) - k);
            pack(packed_a, &AT(a, row, k), ROW_STRIDE(a), COL_STRIDE(a), rows, depth, TILE_ROWS);
            pack(packed_b, &AT(b, k, col), COL_STRIDE(b), ROW_STRIDE(b), cols, depth, TILE_COLS);
            for (int j = 0; j < cols; j += TILE_COLS)
                for (int i = 0; i < rows; i += TILE_ROWS) {
                    if (!meets_part(part, row + i, col + j, TILE_ROWS, TILE_COLS)) continue;
                    realv sums[TILE_COLS][2];
                    multiply_tile(sums, packed_a + i * depth, packed_b + j * depth, depth);
                    store_tile(part, alpha, sums, k == 0 ? beta : 1, PASS(c), row + i, col + j);
                }
        }
    }
}
