// Copies and products of stacks of tiny matrices. On a CPU a work-item takes whole members.
#include "include/stack.h"

/// The rows of a column that a work-item takes at a time, which share their reads of B.
#define TINY_ROWS 4

// Runs the next statement for this work-item's rows from i on, in columns j of members k. A CPU's loop may move j on
// by itself. A GPU's launch has under 2³¹ elements.
#if GROUP == 1
#define FOR_OWN_ROWS(layout)                                                                                   \
    for (long k = layout.count * GROUP_ID / GROUP_COUNT; k < layout.count * (GROUP_ID + 1) / GROUP_COUNT; k++) \
        for (int i = 0; i < layout.rows; i += TINY_ROWS)                                                       \
            for (int j = 0; j < layout.cols; j++)
#else
#define FOR_OWN_ROWS(layout)                                                                                   \
    uint line = (uint)GLOBAL_ID / (uint)layout.cols, j = (uint)GLOBAL_ID - line * (uint)layout.cols;           \
    uint lines = ((uint)layout.rows + TINY_ROWS - 1) / TINY_ROWS, k = line / lines;                            \
    int i = (line - k * lines) * TINY_ROWS;                                                                    \
    if (k < layout.count)
#endif

KERNEL void copy_members(MATRICES(const, x), MATRICES(, y)) {
    FOR_OWN_ROWS(y_members)
        for (int r = i; r < min(i + TINY_ROWS, (int)y_members.rows); r++) MEMBER(y, k, r, j) = MEMBER(x, k, r, j);
}

// Defines `name`, which multiplies `count` rows by a `type` of neighbouring columns.
#define DEFINE_PRODUCT(name, type, read, write)                                                                \
    INLINE void name(real alpha, const __global real *a, StackLayout left, const __global real *b, long b_step, \
                     real beta, __global real *c, long c_step, int count) {                                    \
        type sums[TINY_ROWS] = {0};                                                                            \
        long gaps[TINY_ROWS];                                                                                  \
        _Pragma("unroll") for (int r = 0; r < TINY_ROWS; r++) gaps[r] = min(r, count - 1) * left.row_stride;   \
        int terms = alpha == 0 ? 0 : left.cols;                                                                \
        _Pragma("unroll 4") for (int term = 0; term < terms; term++, a += left.col_stride, b += b_step)        \
            _Pragma("unroll") for (int r = 0; r < TINY_ROWS; r++)                                              \
                sums[r] = fma((type)a[gaps[r]], read(0, b), sums[r]);                                          \
        _Pragma("unroll") for (int r = 0; r < TINY_ROWS; r++, c += c_step)                                     \
            if (r < count) write(beta == 0 ? alpha * sums[r] : fma((type)alpha, sums[r], beta * read(0, c)), 0, c); \
    }

INLINE real read_one(int at, const __global real *from) { return from[at]; }
INLINE void write_one(real x, int at, __global real *to) { to[at] = x; }
DEFINE_PRODUCT(multiply_one, real, read_one, write_one)
#if GROUP == 1
DEFINE_PRODUCT(multiply_four, real4, vload4, vstore4)
DEFINE_PRODUCT(multiply_eight, real8, vload8, vstore8)
#endif

#define TINY_PRODUCT                                                                                           \
    alpha, &MEMBER(a, k, i, 0), a_members, &MEMBER(b, k, 0, j), b_members.row_stride, beta,                    \
    &MEMBER(c, k, i, j), c_members.row_stride, min((int)c_members.rows - i, TINY_ROWS)

KERNEL void multiply_members(real alpha, MATRICES(const, a), MATRICES(const, b), real beta, MATRICES(, c)) {
    FOR_OWN_ROWS(c_members) {
#if GROUP == 1
        int contiguous = b_members.col_stride == 1 && c_members.col_stride == 1 ? c_members.cols - j : 1;
        if (contiguous >= 8) multiply_eight(TINY_PRODUCT), j += 7;
        else if (contiguous >= 4) multiply_four(TINY_PRODUCT), j += 3;
        else
#endif
        multiply_one(TINY_PRODUCT);
    }
}

#if GROUP > 1
// As `multiply_members`, for members with enough columns that a work-item can take TINY_ROWS of those too. Its rows
// and columns are dealt out cyclically, so that neighbours read neighbouring addresses.
KERNEL void multiply_member_tiles(real alpha, MATRICES(const, a), MATRICES(const, b), real beta, MATRICES(, c)) {
    uint rows = c_members.rows, cols = c_members.cols;
    uint down = (rows + TINY_ROWS - 1) / TINY_ROWS, across = (cols + TINY_ROWS - 1) / TINY_ROWS;
    uint line = (uint)GLOBAL_ID / across, j = (uint)GLOBAL_ID - line * across, k = line / down, i = line - k * down;
    if (k >= c_members.count) return;
    const __global real *left[TINY_ROWS], *right[TINY_ROWS];
    #pragma unroll
    for (int e = 0; e < TINY_ROWS; e++) {
        left[e] = &MEMBER(a, k, min(i + e * down, rows - 1), 0);
        right[e] = &MEMBER(b, k, 0, min(j + e * across, cols - 1));
    }
    real sums[TINY_ROWS][TINY_ROWS] = {{0}};
    int terms = alpha == 0 ? 0 : a_members.cols;
    #pragma unroll 4
    for (int term = 0; term < terms; term++) {
        real x[TINY_ROWS], y[TINY_ROWS];
        #pragma unroll
        for (int e = 0; e < TINY_ROWS; e++)
            x[e] = left[e][term * a_members.col_stride], y[e] = right[e][term * b_members.row_stride];
        #pragma unroll
        for (int r = 0; r < TINY_ROWS; r++)
            #pragma unroll
            for (int e = 0; e < TINY_ROWS; e++) sums[r][e] = fma(x[r], y[e], sums[r][e]);
    }
    #pragma unroll
    for (int r = 0; r < TINY_ROWS; r++)
        #pragma unroll
        for (int e = 0; e < TINY_ROWS; e++) {
            if (i + r * down >= rows || j + e * across >= cols) continue;
            __global real *to = &MEMBER(c, k, i + r * down, j + e * across);
            *to = beta == 0 ? alpha * sums[r][e] : fma(alpha, sums[r][e], beta * *to);
        }
}
#endif
