// The largest eigenvalues of A and of its inverse, from below, by the power method.
#include "include/group.h"

/// Brings each eigenvalue within about a third, and so the condition number within a third too.
#define POWER_STEPS 6
/// The rows of each product that a group takes, if several share it.
#define POWER_ROWS 16
/// Up to this many rows, one group takes every step sooner than several could be launched.
#define ONE_GROUP_POWER 128

INLINE real starting_value(long i) {
    uint bits = (uint)(i + 1) * 2654435761u;
    bits = (bits ^ bits >> 15) * 2246822519u;
    return (real)(bits >> 8) / (1 << 24) - 0.4f;
}

// The group's rows of m·x / divisor, for a symmetric, column-major m.
INLINE void multiply_rows(const __global real *m, long n, const __global real *x, real divisor,
                          __global real *product, __local real *scratch) {
    const int down = POWER_ROWS;
    long top = GROUP_ID / 2 * down;
#if GROUP == 1
    for (long i = top; i < min(n, top + down); i++) product[i] = group_dot(m + i * n, x, n, scratch) / divisor;
#else
    // Neighbours read down a column together, and the work-items that are left over share out the columns.
    int lanes = GROUP / down;
    long i = top + LOCAL_ID % down;
    real sum = 0;
    #pragma unroll 16
    for (int j = i < n ? LOCAL_ID / down : n; j < n; j += lanes) sum = fma(m[j * n + i], x[j], sum);
    scratch[LOCAL_ID] = sum;
    sync_local();
    if (LOCAL_ID < down && i < n) {
        for (int lane = 1; lane < lanes; lane++) sum += scratch[LOCAL_ID + lane * down];
        product[i] = sum / divisor;
    }
#endif
}

// Step 0 makes a vector, the next POWER_STEPS multiply it, and the last measures it. The even groups take A and the odd
// its inverse, which are both contiguous. `vectors` has two columns of workspace for each.
KERNEL void largest_eigenvalues(long step, MATRIX(const real, a), MATRIX(const real, inverse), MATRIX(real, vectors),
                                MATRIX(real, largest)) {
    __local real scratch[GROUP];
    long n = ROWS(a), which = GROUP_ID % 2, top = GROUP_ID / 2 * POWER_ROWS;
    __global real *from = &AT(vectors, 0, 2 * which + step % 2), *to = &AT(vectors, 0, 2 * which + 1 - step % 2);
    real norm = sqrt(group_dot(from, from, step > 0 ? n : 0, scratch));
    multiply_rows(which == 0 ? &VALUE(a) : &VALUE(inverse), 0 < step && step <= POWER_STEPS ? n : 0, from, norm, to,
                  scratch);
    FOR_SHARE(i, top, step == 0 ? min(n, top + POWER_ROWS) : 0) to[i] = starting_value(i);
    if (step > POWER_STEPS && top == 0 && LOCAL_ID == 0) ITEM(largest, which) = norm;
}

// Both, by one group, for matrices of `n` rows up to ONE_GROUP_POWER. `vectors` has room for four of those.
INLINE real2 largest_of_small(const __global real *a, const __global real *inverse, int n, __local real *vectors) {
    FOR_SHARE(e, 0, 2 * n) vectors[e] = starting_value(e % n);
    #pragma unroll 1
    for (int step = 0; step < POWER_STEPS; step++) {
        sync_local();
        for (int e = LOCAL_ID; e < 2 * n; e += GROUP) {
            const __global real *row = e < n ? a + e : inverse + e - n;
            const __local real *x = vectors + (2 * (step % 2) + (e >= n)) * n;
            real sum = 0, squares = 0;
            #pragma unroll 8
            for (int j = 0; j < n; j++) sum = fma(row[j * n], x[j], sum), squares = fma(x[j], x[j], squares);
            vectors[2 * (1 - step % 2) * n + e] = sum / sqrt(squares);
        }
    }
    sync_local();
    const __local real *x = vectors + 2 * (POWER_STEPS % 2) * n;
    real2 squares = 0;
    for (int j = 0; j < n; j++) squares += (real2)(square(x[j]), square(x[n + j]));
    return sqrt(squares);
}
