// The eigenvectors of each merge, from the roots of its secular equation.
#include "include/group.h"
#include "lapack/eigen/tree.h"

INLINE real times(real a, real b) { return a * b; }
DEFINE_GROUP_FOLD(group_product, real, times)

// The weights for which the computed roots are exact, by Löwner's formula. Vectors made from these are orthogonal
// however the roots cluster (Gu and Eisenstat). A group for each pole.
KERNEL void fit_weights(int level, MATRIX(real, reals), MATRIX(const long, links)) {
    __local real scratch[GROUP];
    long i = GROUP_ID;
    Block block = block_holding(i, level, ROWS(reals));
    long end = SURVIVORS_END(block);
    real product = 1;
    FOR_SHARE(j, block.start, i < end ? end : 0) product *= DISTANCE(i, j) / (j == i ? 1 : POLE(i) - POLE(j));
    product = group_product(product, scratch);
    if (LOCAL_ID == 0) EXACT_Z(i) = copysign(sqrt(fabs(product)), Z(i));
}

// Column j of `mixing` is the block's eigenvector j in terms of its halves' eigenvectors, as deflation has rotated
// them. A group for each.
KERNEL void make_mixing(int level, MATRIX(const real, reals), MATRIX(const long, links), MATRIX(real, mixing)) {
    __local real scratch[GROUP];
    long j = GROUP_ID;
    Block block = block_holding(j, level, ROWS(reals));
    long end = j < SURVIVORS_END(block) ? SURVIVORS_END(block) : 0;
    real squares = 0;
    FOR_SHARE(i, block.start, block.end) {
        // The offset is the smallest distance, so with it as the unit no square overflows.
        real entry = i < end ? EXACT_Z(i) * (OFFSET(j) / DISTANCE(i, j)) : i == j;
        AT(mixing, SOURCE(i), j) = entry;
        squares = fma(entry, entry, squares);
    }
    real scale = 1 / sqrt(group_sum(squares, scratch));
    FOR_SHARE(i, block.start, end) AT(mixing, SOURCE(i), j) *= scale;
}

// Undoes those rotations, the latest first. A work-item for each column.
KERNEL void rotate_mixing(int level, MATRIX(const real, reals), MATRIX(const long, links), MATRIX(real, mixing)) {
    long j = GLOBAL_ID;
    if (j >= ROWS(reals)) return;
    Block block = block_holding(j, level, ROWS(reals));
    for (long r = ROTATIONS_END(block) - 1; r >= block.start; r--) {
        real own = AT(mixing, ROTATED(r), j), other = AT(mixing, PARTNER(r), j);
        AT(mixing, ROTATED(r), j) = COSINE(r) * own - SINE(r) * other;
        AT(mixing, PARTNER(r), j) = SINE(r) * own + COSINE(r) * other;
    }
}

// merged = halves·mixing on every block, for blocks too small to be worth a gemm each. A work-item for each row and
// each of the `width` columns that the largest block has.
KERNEL void mix_small_blocks(int level, long width, MATRIX(const real, halves), MATRIX(const real, mixing),
                             MATRIX(real, merged)) {
    long n = ROWS(merged), i = GLOBAL_ID % n;
    Block block = block_holding(i, level, n);
    long j = block.start + GLOBAL_ID / n;
    if (GLOBAL_ID >= n * width || j >= block.end) return;
    long from = i < block.middle ? block.start : block.middle, to = i < block.middle ? block.middle : block.end;
    real sum = 0;
    #pragma unroll 8
    for (long k = from; k < to; k++) sum = fma(AT(halves, i, k), AT(mixing, k, j), sum);
    AT(merged, i, j) = sum;
}

// Puts the eigenpairs in ascending order. A group for each.
KERNEL void sort_pairs(MATRIX(const real, values), MATRIX(const real, vectors), MATRIX(real, sorted_values),
                       MATRIX(real, sorted_vectors)) {
    __local long scratch[GROUP];
    long place = rank_among(PASS(values), GROUP_ID, 0, LENGTH(values), scratch);
    if (LOCAL_ID == 0) ITEM(sorted_values, place) = ITEM(values, GROUP_ID);
    FOR_SHARE(i, 0, ROWS(vectors)) AT(sorted_vectors, i, place) = AT(vectors, i, GROUP_ID);
}
