// The eigenpairs of a positive semidefinite A = D·H·D, where H has ones on its diagonal. With H = W·Λ·Wᵀ, they follow
// from the SVD of G = √Λ·Wᵀ·D. One-sided Jacobi rotations find that with errors relative to each column, so D costs no
// digits (Demmel and Veselić). `stack` is G over the rotations so far, and its columns are contiguous.
#define SUMS 3
#include "include/sums.h"
#include "include/tiles.h"
#include "lapack/svd/jacobi.h"

INLINE real length_of(MATRIX(const real, a), long j) { return sqrt(fmax(AT(a, j, j), (real)0)); }

KERNEL void equilibrate(Tiles tiles, MATRIX(const real, a), MATRIX(real, h)) {
    FOR_EACH(i, j, h, tiles) {
        real first = length_of(PASS(a), i), second = length_of(PASS(a), j);
        AT(h, i, j) = i == j ? 1 : first > 0 && second > 0 ? AT(a, i, j) / first / second : 0;
    }
}

// No eigenvalue counts as less than ε², since the rotations would be slow to bring a column to zero.
KERNEL void stack_root(Tiles tiles, MATRIX(const real, a), MATRIX(const real, values), MATRIX(const real, w),
                       MATRIX(real, stack)) {
    FOR_EACH(i, j, a, tiles) {
        AT(stack, i, j) = sqrt(fmax(ITEM(values, i), square(EPSILON))) * AT(w, j, i) * length_of(PASS(a), j);
        AT(stack, ROWS(a) + i, j) = i == j;
    }
}

// One round. The groups share out its pairs, and set their elements of `turned` to 1 if they turn any.
KERNEL void turn_pairs(long round, MATRIX(real, stack), MATRIX(real, turned)) {
    __local SumsScratch scratch;
    int n = COLS(stack), side = n + n % 2, k = n % 2 + GROUP_ID;
    do {
        int2 pair = pair_of_round(side, round, k);
        __global real *restrict x = &AT(stack, 0, pair.x), *restrict y = &AT(stack, 0, pair.y);
        real sums[SUMS] = {0};
#if GROUP == 1
        sums[0] = group_dot(x, x, n, 0), sums[1] = group_dot(y, y, n, 0), sums[2] = group_dot(x, y, n, 0);
#else
        FOR_SHARE(i, 0, n)
            sums[0] = fma(x[i], x[i], sums[0]), sums[1] = fma(y[i], y[i], sums[1]), sums[2] = fma(x[i], y[i], sums[2]);
        sum_each(sums, &scratch);
#endif
        Turn turn = turn_of(sums[0], sums[1], sums[2], n, SMALLEST_NORMAL / EPSILON);
        if (turn.sine != 0 && LOCAL_ID == 0) ITEM(turned, GROUP_ID) = 1;
        FOR_SHARE(i, 0, turn.sine != 0 ? 2 * n : 0) {
            real first = x[i], second = y[i];
            x[i] = turned_first(turn, first, second), y[i] = turned_second(turn, first, second);
        }
        k += GROUP_COUNT;
    } while (k < side / 2);
}
