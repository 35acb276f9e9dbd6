// Matrices in a member's workspace, and moving them from and to a stack.
#include "batched/crew.h"

typedef struct { SPACE slot *start; int rows, cols, down, across; } Block;
#define EL(a, i, j) (a).start[(i) * (a).down + (j) * (a).across]

// The host counts the same room for it: an odd pitch keeps both rows and columns clear of bank conflicts.
INLINE Block take_block(Crew *crew, int rows, int cols) {
    Block block = {crew->space + crew->own * crew->pitch + crew->used, rows, cols, cols | 1, 1};
    crew->used += rows * (cols | 1);
    return block;
}

INLINE Block turned(Block a) {
    Block t = {a.start, a.cols, a.rows, a.across, a.down};
    return t;
}

INLINE Block part_of(Block a, int row, int col, int rows, int cols) {
    Block part = {&EL(a, row, col), rows, cols, a.down, a.across};
    return part;
}

// Takes a multiple of one row out of another. The reads come before the writes, so that they overlap.
INLINE void subtract_multiple(Block row, number multiple, Block other) {
    int j = 0;
    for (; j + 4 <= row.cols; j += 4) {
        number rest[4];
        #pragma unroll
        for (int e = 0; e < 4; e++) rest[e] = fma(-multiple, EL(other, 0, j + e), EL(row, 0, j + e));
        #pragma unroll
        for (int e = 0; e < 4; e++) EL(row, 0, j + e) = rest[e];
    }
    for (; j < row.cols; j++) EL(row, 0, j) = fma(-multiple, EL(other, 0, j), EL(row, 0, j));
}

// The whole group moves the elements of all its members. The next statement sees element (i, j) of member m, and
// `SLOT` is its place in the block.
#if GROUP == 1
#define FOR_SLOTS(block, members)                      \
    for (int i = 0; i < (block).rows; i++)             \
        for (int j = 0; j < (block).cols; j++)         \
            for (int m = 0; m < (members); m++)
#define SLOT(block) ((SPACE real *)&EL(block, i, j))[m]
#else
// n / d for n under 2²⁰, which costs far less than a division.
INLINE int quotient(int n, float inverse) { return (n + 0.5f) * inverse; }
#define FOR_SLOTS(block, members)                                                                        \
    _Pragma("unroll 4") for (int e = LOCAL_ID; e < (members) * (block).rows * (block).cols; e += CREW_GROUP) \
        for (int line = quotient(e, 1.0f / (block).cols), j = e - line * (block).cols,                   \
                 m = quotient(line, 1.0f / (block).rows), i = line - m * (block).rows, once = 1; once; once = 0)
#define SLOT(block) (&EL(block, i, j))[(m - crew->own) * crew->pitch]
#endif

// A member that does not exist is a copy of the last that does.
#define MEMBER_OF_SLOT (crew->first + min(m, crew->present - 1))

INLINE StackLayout turned_stack(StackLayout a) {
    StackLayout t = {a.offset, a.count, a.cols, a.rows, a.next, a.col_stride, a.row_stride};
    return t;
}

// A table with a row for each member, as a stack of columns.
INLINE StackLayout table_stack(ClflowLayout a) {
    StackLayout stack = {a.offset, a.rows, a.cols, 1, a.row_stride, a.col_stride, 0};
    return stack;
}

// Neighbours take neighbouring addresses, whichever way the members lie. It ends with a barrier, after which the
// members may be overwritten.
INLINE void load_block(const Crew *crew, Block to, const __global real *data, StackLayout from) {
    if (from.row_stride < from.col_stride) to = turned(to), from = turned_stack(from);
    FOR_SLOTS(to, crew->members) SLOT(to) = data[PLACE_IN(from, MEMBER_OF_SLOT, i, j)];
    if (GROUP > 1) sync_global();
}

// Stores the elements whose row less their column is at least `band`. The crews must have met since they wrote them.
INLINE void store_band(const Crew *crew, Block from, __global real *data, StackLayout to, int band) {
    int sign = to.row_stride < to.col_stride ? -1 : 1;
    if (sign < 0) from = turned(from), to = turned_stack(to);
    FOR_SLOTS(from, crew->present) if (sign * (i - j) >= band) data[PLACE_IN(to, crew->first + m, i, j)] = SLOT(from);
}

#define LOAD(block, a) load_block(crew, block, a##_all_data, a##_members)
#define STORE(block, a) store_band(crew, block, a##_all_data, a##_members, INT_MIN)
#define STORE_TABLE(block, table) store_band(crew, block, table##_data, table_stack(table##_layout), INT_MIN)

// The largest magnitude in `a`, or infinity if it has NaN. `sizes` has a place for each row, which is free again
// after the next barrier.
INLINE number largest_in(const Crew *crew, Block a, Block sizes) {
    FOR_OWN(i, 0, a.rows) {
        number size = 0;
        for (int j = 0; j < a.cols; j++) size = max(size, size_of(EL(a, i, j)));
        EL(sizes, i, 0) = size;
    }
    sync_crew();
    number largest = 0;
    for (int i = 0; i < a.rows; i++) largest = max(largest, EL(sizes, i, 0));
    return largest;
}

// Takes `a` to unit size, or to zero if it is not finite, so that no iteration meets NaN. Gives what takes it back.
INLINE number scale_block(const Crew *crew, Block a, number largest) {
    number unit = unit_of(largest), scale = inverse_of_unit(unit);
    FOR_OWN(i, 0, a.rows)
        for (int j = 0; j < a.cols; j++) EL(a, i, j) = PICK(largest <= LARGEST, EL(a, i, j) * scale, 0);
    sync_crew();
    return PICK(largest <= LARGEST, unit, NAN);
}

// Row k changes places with each member's own `partner`.
INLINE void swap_rows(const Crew *crew, Block a, int k, number partner) {
    for (int lane = 0; lane < LANES; lane++) {
        int other = lane_of(partner, lane);
        FOR_OWN(j, 0, a.cols) {
            SPACE real *x = (SPACE real *)&EL(a, k, j) + lane, *y = (SPACE real *)&EL(a, other, j) + lane;
            real moved = *x;
            *x = *y, *y = moved;
        }
    }
}

// Sorts the column `values`, times `sign`, into ascending order. The columns of `a` and `b` move with them.
INLINE void sort_columns(const Crew *crew, Block values, real sign, Block a, Block b) {
    FOR_STEPS(k, values.rows - 1) {
        number least = sign * EL(values, k, 0), partner = k;
        for (int i = k + 1; i < values.rows; i++) {
            partner = PICK(sign * EL(values, i, 0) < least, i, partner);
            least = fmin(least, sign * EL(values, i, 0));
        }
        sync_crew();
        swap_rows(crew, values, k, partner), swap_rows(crew, turned(a), k, partner);
        swap_rows(crew, turned(b), k, partner);
        sync_crew();
    }
}
