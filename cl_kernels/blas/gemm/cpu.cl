// gemm for CPUs. Each work-item owns a large tile of C, and packs blocks of B and of A into its own column of
// `scratch`.
#define B_STRIP OWN_COLS
#define STREAMS true
#include "blas/gemm/dots.h"
#include "blas/tile/cpu.h"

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

// The block of C that the packed blocks add to.
struct Hooks { Output c; real alpha, beta; };

INLINE int wanted_vectors(const Hooks *hooks, int i, int j) {
    Output own = output_from(hooks->c, i, j);
    if (!any_wanted(own, OWN_ROWS, OWN_COLS)) return 0;
    #pragma unroll
    for (int e = 0; e < DOWN * OWN_COLS; e++) prefetch_line(place_in(own, e % DOWN * VECTOR + VECTOR - 1, e / DOWN));
    return DOWN;
}

INLINE void store_sums(const Hooks *hooks, const Sums *sums, int row, int col, const int vectors) {
    Output c = output_from(hooks->c, row, col);
    real alpha = hooks->alpha, beta = hooks->beta;
    if (c.next_row == 1 && all_wanted(c, OWN_ROWS, min(c.cols, OWN_COLS))) {
        #pragma unroll
        for (int piece = 0; piece < DOWN * OWN_COLS; piece++) {
            __global real *to = c.start + piece % DOWN * VECTOR + piece / DOWN * c.next_col;
            realv product = sums->at[piece / DOWN][piece % DOWN];
            if (piece / DOWN < c.cols)
                store_vector(beta == 0 ? alpha * product : fma((realv)alpha, product, beta * load_vector(to)), to);
        }
        return;
    }
    real tile[OWN_COLS][OWN_ROWS];
    #pragma unroll
    for (int piece = 0; piece < DOWN * OWN_COLS; piece++)
        store_vector(sums->at[piece / DOWN][piece % DOWN], &tile[piece / DOWN][piece % DOWN * VECTOR]);
    for (int j = 0; j < min(c.cols, OWN_COLS); j++)
        for (int i = 0; i < OWN_ROWS; i++) store_at(c, result_at(c, alpha, tile[j][i], beta, i, j), i, j);
}

INLINE void multiply_task(Task task, real alpha, real beta, Blocks blocks, __global real *packed_a) {
    __global real *packed_b = packed_a + blocks.rows * blocks.depth;
    for (int col = 0; col < task.c.cols; col += blocks.cols) {
        int cols = min(blocks.cols, task.c.cols - col);
        if (!any_wanted(output_from(task.c, 0, col), task.c.rows, cols)) continue;
        // With no terms at all, one pass still scales C.
        for (int step = 0; step == 0 || step < task.steps; step += blocks.depth) {
            int depth = min(blocks.depth, task.steps - step);
            pack(packed_b, operand_from(task.b, col, step), cols, depth, OWN_COLS);
            for (int row = 0; row < task.c.rows; row += blocks.rows) {
                int rows = min(blocks.rows, task.c.rows - row);
                Hooks block = {output_from(task.c, row, col), alpha, step == 0 ? beta : 1};
                if (!any_wanted(block.c, rows, cols)) continue;
                pack(packed_a, operand_from(task.a, row, step), rows, depth, OWN_ROWS);
                for (int j = 0; j < cols; j += OWN_COLS)
                    for (int i = 0; i < rows; i += OWN_ROWS)
                        multiply_tile(&block, packed_a, packed_b, depth, depth, i, j);
            }
        }
    }
}

// A stack's members have one tile each, and the groups share them out.
CPU_KERNEL void gemm(PRODUCT, Blocks blocks, MATRIX(real, scratch)) {
    long tasks = max(splits.members, GROUP_COUNT), end = tasks * (GROUP_ID + 1) / GROUP_COUNT;
    for (long index = tasks * GROUP_ID / GROUP_COUNT; index < end; index++)
        multiply_task(task_of(PASS_PRODUCT, index, blocks.tile_rows, blocks.tile_cols), alpha, beta, blocks,
                      &AT(scratch, 0, GROUP_ID));
}

CPU_KERNEL void gemm_of_lines(PRODUCT, int tile_rows, int tile_cols) {
    multiply_by_dots(task_of(PASS_PRODUCT, GROUP_ID, tile_rows, tile_cols), alpha, beta);
}
