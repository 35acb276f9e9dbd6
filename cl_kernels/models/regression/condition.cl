// The largest eigenvalues of A and of its inverse, from below, by the power method. The even groups take one and the
// odd the other, each `down` rows of every product.
#include "include/group.h"

/// Brings each eigenvalue within about a third, and so the condition number within a third too.
#define POWER_STEPS 6

INLINE real starting_value(long i) {
    uint bits = (uint)(i + 1) * 2654435761u;
    bits = (bits ^ bits >> 15) * 2246822519u;
    return (real)(bits >> 8) / (1 << 24) - 0.4f;
}

// The group's rows of m·x / divisor, for a symmetric, column-major m.
INLINE void multiply_rows(const __global real *m, long n, const __global real *x, real divisor, int down,
                          __global real *product, __local real *scratch) {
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

// Runs `count` steps from `step` on: step 0 makes a vector, the next POWER_STEPS multiply it, and the last measures it.
// Both matrices are contiguous. `vectors` has two columns of workspace for each.
KERNEL void largest_eigenvalues(long step, int count, int down, MATRIX(const real, a), MATRIX(const real, inverse),
                                MATRIX(real, vectors), MATRIX(real, largest)) {
    __local real scratch[GROUP];
    long n = ROWS(a), which = GROUP_ID % 2, top = GROUP_ID / 2 * down;
    for (; count > 0; count--, step++) {
        __global real *from = &AT(vectors, 0, 2 * which + step % 2), *to = &AT(vectors, 0, 2 * which + 1 - step % 2);
        real norm = sqrt(group_dot(from, from, step > 0 ? n : 0, scratch));
        multiply_rows(which == 0 ? &VALUE(a) : &VALUE(inverse), 0 < step && step <= POWER_STEPS ? n : 0, from, norm,
                      down, to, scratch);
        FOR_SHARE(i, top, step == 0 ? min(n, top + down) : 0) to[i] = starting_value(i);
        if (step > POWER_STEPS && top == 0 && LOCAL_ID == 0) ITEM(largest, which) = norm;
        sync_global();
    }
}
