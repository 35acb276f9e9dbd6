// The tree of divide and conquer, and the state of one level's merges.
//
// Level l cuts the n rows into 2^l nearly equal blocks. Merging a block's halves means diagonalising D + rho·z·zᵀ,
// where D holds their eigenvalues, the poles, and z the rows of their eigenvectors on either side of the cut.
#include "include/group.h"

typedef struct { long start, middle, end; } Block;

// Block k of a level starts at row k·n / 2^level, rounded down.
INLINE Block block_at(long index, int level, long n) {
    Block block = {index * n >> level, (2 * index + 1) * n >> (level + 1), (index + 1) * n >> level};
    return block;
}

INLINE Block block_holding(long i, int level, long n) { return block_at((((i + 1) << level) - 1) / n, level, n); }

// The entry of T that joins the halves.
INLINE real coupling_of(Block block, MATRIX(const real, couplings)) {
    return block.start < block.middle && block.middle < block.end ? ITEM(couplings, block.middle - 1) : 0;
}

/// The widths of two tables, `reals` and `links`. Each merge uses its block's rows of them.
enum { REAL_COLUMNS = 9, LINK_COLUMNS = 6 };
// Sorted by pole:
#define SORTED_POLE(i) AT(reals, i, 0)
#define SORTED_Z(i) AT(reals, i, 1)
#define SORTED_SOURCE(i) AT(links, i, 0)
// After deflation, with the survivors first, ascending, and then the deflated, latest first:
#define POLE(i) AT(reals, i, 2)
#define SOURCE(i) AT(links, i, 1)                    // the half's eigenvector that it belongs to
#define SURVIVORS_END(block) AT(links, block.start, 2)
// Of a survivor, and of the root just above it, which is ORIGIN + OFFSET:
#define Z(i) AT(reals, i, 3)
#define EXACT_Z(i) AT(reals, i, 4)
#define OFFSET(i) AT(reals, i, 5)
#define ORIGIN(i) AT(reals, i, 8)                    // the nearer pole
// Of each rotation that moved a deflated eigenvector's weight to a partner, in order:
#define COSINE(r) AT(reals, r, 6)
#define SINE(r) AT(reals, r, 7)
#define ROTATED(r) AT(links, r, 4)
#define PARTNER(r) AT(links, r, 5)
#define ROTATIONS_END(block) AT(links, block.start, 3)

// Pole i less root j, to full relative accuracy however close they are.
#define DISTANCE(i, j) ((POLE(i) - ORIGIN(j)) - OFFSET(j))

INLINE long count_both(long a, long b) { return a + b; }
DEFINE_GROUP_FOLD(group_count, long, count_both)

// The place of values(i) among values(start..end), with ties in order of index. The whole group must call it.
INLINE long rank_among(MATRIX(const real, values), long i, long start, long end, __local long *scratch) {
    long below = 0;
    FOR_SHARE(j, start, end)
        below += (ITEM(values, j) < ITEM(values, i)) | ((ITEM(values, j) == ITEM(values, i)) & (j < i));
    return start + group_count(below, scratch);
}
