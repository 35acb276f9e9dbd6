// The eigenvectors of each merge, from the roots of its secular equation.
#include "include/tiles.h"
#include "lapack/eigen/tree.h"

// The weights for which the computed roots are exact, by Löwner's formula. Vectors made from these are orthogonal
// however the roots cluster (Gu and Eisenstat). A work-item for each pole.
KERNEL void fit_weights(int level, MATRIX(real, reals), MATRIX(const long, links)) {
    long i = GLOBAL_ID;
    if (i >= ROWS(reals)) return;
    Block block = block_holding(i, level, ROWS(reals));
    long end = SURVIVORS_END(block);
    if (i >= end) return;
    real product = DISTANCE(i, i);
    for (long j = block.start; j < end; j++)
        if (j != i) product *= DISTANCE(i, j) / (POLE(i) - POLE(j));
    EXACT_Z(i) = copysign(sqrt(fabs(product)), Z(i));
}

// Column j of `mixing` is the block's eigenvector j in terms of its halves' eigenvectors. A work-item for each.
KERNEL void make_mixing(int level, MATRIX(const real, reals), MATRIX(const long, links), MATRIX(real, mixing)) {
    long j = GLOBAL_ID;
    if (j >= ROWS(reals)) return;
    Block block = block_holding(j, level, ROWS(reals));
    long end = SURVIVORS_END(block);
    for (long i = block.start; i < block.end; i++) AT(mixing, i, j) = 0;
    if (j < end) {
        // The offset is the smallest distance, so with it as the unit no square overflows.
        real squares = 0;
        for (long i = block.start; i < end; i++) squares += square(EXACT_Z(i) * (OFFSET(j) / DISTANCE(i, j)));
        real norm = sqrt(squares);
        for (long i = block.start; i < end; i++)
            AT(mixing, SOURCE(i), j) = EXACT_Z(i) * (OFFSET(j) / DISTANCE(i, j)) / norm;
    } else {
        AT(mixing, SOURCE(j), j) = 1;
    }
    for (long i = end; i < block.end; i++) {
        if (PARTNER(i) < 0) continue;
        real own = AT(mixing, SOURCE(i), j), other = AT(mixing, PARTNER(i), j);
        AT(mixing, SOURCE(i), j) = COSINE(i) * own - SINE(i) * other;
        AT(mixing, PARTNER(i), j) = SINE(i) * own + COSINE(i) * other;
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
    for (long k = from; k < to; k++) sum = fma(AT(halves, i, k), AT(mixing, k, j), sum);
    AT(merged, i, j) = sum;
}

// Puts the eigenpairs in ascending order. A group for each.
KERNEL void sort_pairs(MATRIX(const real, values), MATRIX(const real, vectors), MATRIX(real, sorted_values),
                       MATRIX(real, sorted_vectors)) {
    __local long place;
    if (LOCAL_ID == 0) {
        place = rank_among(PASS(values), GROUP_ID, 0, LENGTH(values));
        ITEM(sorted_values, place) = ITEM(values, GROUP_ID);
    }
    sync_local();
    FOR_SHARE(i, 0, ROWS(vectors)) AT(sorted_vectors, i, place) = AT(vectors, i, GROUP_ID);
}
