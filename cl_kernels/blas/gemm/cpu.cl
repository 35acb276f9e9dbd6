// gemm for CPUs. Each work-item owns a large tile of C. It packs blocks of B and of A into its own column of `scratch`,
// and multiplies them in register tiles of OWN_ROWS × OWN_COLS, whose columns are whole vectors.
#include "blas/gemm/product.h"
#include "include/cpu.h"

// The vectors in a column of the register tile.
#define DOWN (OWN_ROWS / VECTOR)

/// A group's tile, and the blocks that it packs. Rows and columns are whole register tiles.
typedef struct { int tile_rows, tile_cols, rows, cols, depth; } Blocks;

// Packs `depth` steps of `count` lines into strips of `width` lines, each stored step by step and padded with zeros.
INLINE void pack(__global real *restrict to, Operand x, int count, int depth, const int width) {
    const __global real *restrict from = x.start;
    int whole = count / width * width;
    if (x.next_line == 1) {
        // A few steps at a time make few streams on either side.
        for (int first = 0; first < depth; first += 4)
            for (int line = 0; line < whole; line += width)
                for (int k = first; k < min(first + 4, depth); k++) {
                    prefetch_line(from + line + (k + 8) * x.next_step);
                    #pragma unroll
                    for (int i = 0; i < width; i++) to[line * depth + k * width + i] = from[line + i + k * x.next_step];
                }
    } else {
        // No more lines at a time than the cache has ways, since a stride can put them all in one set.
        const int lines = width % 8 ? width : 8;
        for (int line = 0; line < whole; line += lines) {
            __global real *strip = to + line / width * width * depth + line % width;
            for (int k = 0; k < depth; k++) {
                prefetch_line(from + (line + lines + k % 8) * x.next_line + k * x.next_step);
                #pragma unroll
                for (int i = 0; i < lines; i++) strip[k * width + i] = from[(line + i) * x.next_line + k * x.next_step];
            }
        }
    }
    for (int i = 0; i < (whole < count ? width : 0); i++)
        for (int k = 0; k < depth; k++)
            to[whole * depth + k * width + i] = whole + i < count
                ? from[(whole + i) * x.next_line + k * x.next_step] : 0;
}

INLINE void multiply_strips(realv sums[OWN_COLS][DOWN], const __global real *a, const __global real *b, int depth) {
    #pragma unroll
    for (int piece = 0; piece < DOWN * OWN_COLS; piece++) sums[piece / DOWN][piece % DOWN] = 0;
    #pragma unroll 2
    for (int k = 0; k < depth; k++, a += OWN_ROWS, b += OWN_COLS) {
        realv column[DOWN];
        #pragma unroll
        for (int i = 0; i < DOWN; i++) {
            column[i] = load_vector(a + i * VECTOR);
            prefetch_line(a + 8 * OWN_ROWS + i * VECTOR);
        }
        // The next strip of B.
        prefetch_line(b + depth * OWN_COLS);
        #pragma unroll
        for (int j = 0; j < OWN_COLS; j++)
            #pragma unroll
            for (int i = 0; i < DOWN; i++) sums[j][i] = fma(column[i], (realv)b[j], sums[j][i]);
    }
}

INLINE void store_sums(Output c, real alpha, realv sums[OWN_COLS][DOWN], real beta) {
    if (c.next_row == 1 && all_wanted(c, OWN_ROWS, min(c.cols, OWN_COLS))) {
        #pragma unroll
        for (int piece = 0; piece < DOWN * OWN_COLS; piece++) {
            __global real *to = c.start + piece % DOWN * VECTOR + piece / DOWN * c.next_col;
            realv product = sums[piece / DOWN][piece % DOWN];
            if (piece / DOWN < c.cols)
                store_vector(beta == 0 ? alpha * product : fma((realv)alpha, product, beta * load_vector(to)), to);
        }
        return;
    }
    real tile[OWN_COLS][OWN_ROWS];
    #pragma unroll
    for (int piece = 0; piece < DOWN * OWN_COLS; piece++)
        store_vector(sums[piece / DOWN][piece % DOWN], &tile[piece / DOWN][piece % DOWN * VECTOR]);
    for (int j = 0; j < min(c.cols, OWN_COLS); j++)
        for (int i = 0; i < OWN_ROWS; i++) store_at(c, result_at(c, alpha, tile[j][i], beta, i, j), i, j);
}

// Adds the product of the packed blocks to the first `rows` × `cols` of `c`.
INLINE void multiply_blocks(Output c, real alpha, const __global real *a, const __global real *b, real beta, int rows,
                            int cols, int depth) {
    for (int j = 0; j < cols; j += OWN_COLS)
        for (int i = 0; i < rows; i += OWN_ROWS) {
            Output own = output_from(c, i, j);
            if (!any_wanted(own, OWN_ROWS, OWN_COLS)) continue;
            #pragma unroll
            for (int e = 0; e < DOWN * OWN_COLS; e++)
                prefetch_line(place_in(own, e % DOWN * VECTOR + VECTOR - 1, e / DOWN));
            realv sums[OWN_COLS][DOWN];
            multiply_strips(sums, a + i * depth, b + j * depth, depth);
            store_sums(own, alpha, sums, beta);
        }
}

INLINE Operand operand_from(Operand x, int line, int step) {
    x.start += line * x.next_line + step * x.next_step;
    return x;
}

CPU_KERNEL void gemm(PRODUCT, Blocks blocks, MATRIX(real, scratch)) {
    __global real *packed_a = &AT(scratch, 0, GROUP_ID), *packed_b = packed_a + blocks.rows * blocks.depth;
    Task task = task_of(PASS_PRODUCT, blocks.tile_rows, blocks.tile_cols);
    for (int col = 0; col < task.c.cols; col += blocks.cols) {
        int cols = min(blocks.cols, task.c.cols - col);
        if (!any_wanted(output_from(task.c, 0, col), task.c.rows, cols)) continue;
        // With no terms at all, one pass still scales C.
        for (int step = 0; step == 0 || step < task.steps; step += blocks.depth) {
            int depth = min(blocks.depth, task.steps - step);
            pack(packed_b, operand_from(task.b, col, step), cols, depth, OWN_COLS);
            for (int row = 0; row < task.c.rows; row += blocks.rows) {
                int rows = min(blocks.rows, task.c.rows - row);
                Output block = output_from(task.c, row, col);
                if (!any_wanted(block, rows, cols)) continue;
                pack(packed_a, operand_from(task.a, row, step), rows, depth, OWN_ROWS);
                multiply_blocks(block, alpha, packed_a, packed_b, step == 0 ? beta : 1, rows, cols, depth);
            }
        }
    }
}
