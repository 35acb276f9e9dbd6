// Copies and products of stacks of tiny matrices. On a GPU a work-item takes one element, and on a CPU whole members.
#include "include/stack.h"

// Runs the next statement for this work-item's elements (i, j) of members k. A GPU's launch has under 2³¹ elements.
#if GROUP == 1
#define FOR_OWN_ELEMENTS(layout)                                                                               \
    for (long k = layout.count * GROUP_ID / GROUP_COUNT; k < layout.count * (GROUP_ID + 1) / GROUP_COUNT; k++) \
        for (int i = 0; i < layout.rows; i++)                                                                  \
            for (int j = 0; j < layout.cols; j++)
#else
#define FOR_OWN_ELEMENTS(layout)                                                                               \
    uint line = (uint)GLOBAL_ID / (uint)layout.cols, j = (uint)GLOBAL_ID - line * (uint)layout.cols;           \
    uint k = line / (uint)layout.rows, i = line - k * (uint)layout.rows;                                       \
    if (k < layout.count)
#endif

KERNEL void copy_members(MATRICES(const, x), MATRICES(, y)) {
    FOR_OWN_ELEMENTS(y_members) MEMBER(y, k, i, j) = MEMBER(x, k, i, j);
}

KERNEL void multiply_members(real alpha, MATRICES(const, a), MATRICES(const, b), real beta, MATRICES(, c)) {
    FOR_OWN_ELEMENTS(c_members) {
        const __global real *row = &MEMBER(a, k, i, 0), *column = &MEMBER(b, k, 0, j);
        real sum = 0;
        #pragma unroll 4
        for (int term = 0; term < (alpha == 0 ? 0 : (int)a_members.cols); term++) {
            sum = fma(*row, *column, sum);
            row += a_members.col_stride, column += b_members.row_stride;
        }
        MEMBER(c, k, i, j) = beta == 0 ? alpha * sum : fma(alpha, sum, beta * MEMBER(c, k, i, j));
    }
}
