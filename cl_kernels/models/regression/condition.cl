// The largest eigenvalues of A and of its inverse, from below, by the power method. A group for each.
#include "include/group.h"

// Brings each eigenvalue within about a third, and so the condition number within a third too.
#define POWER_STEPS 6
// One group has few work-items to hide latency with, so each keeps this many loads in flight.
#define BATCH_OF_LOADS (GROUP == 1 ? 1 : 32)

INLINE real starting_value(long i) {
    uint bits = (uint)(i + 1) * 2654435761u;
    bits = (bits ^ bits >> 15) * 2246822519u;
    return (real)(bits >> 8) / (1 << 24) - 0.4f;
}

// Element i of m·x, for a symmetric, column-major m. A GPU's neighbours read down a column together, a CPU's one
// work-item alone.
INLINE real product_at(const __global real *m, long n, const __global real *x, long i) {
    real sum = 0;
    for (long first = 0; first < n; first += BATCH_OF_LOADS) {
        real entries[BATCH_OF_LOADS];
        #pragma unroll
        for (int k = 0; k < BATCH_OF_LOADS; k++)
            entries[k] = first + k < n ? m[GROUP == 1 ? i * n + first + k : (first + k) * n + i] : 0;
        #pragma unroll
        for (int k = 0; k < BATCH_OF_LOADS; k++) sum = fma(entries[k], x[min(first + k, n - 1)], sum);
    }
    return sum;
}

// Both matrices are contiguous. `vectors` has two columns of workspace for each.
KERNEL void largest_eigenvalues(MATRIX(const real, a), MATRIX(const real, inverse), MATRIX(real, vectors),
                                MATRIX(real, largest)) {
    __local real scratch[GROUP];
    const __global real *m = GROUP_ID == 0 ? &VALUE(a) : &VALUE(inverse);
    real norm = 1;
    for (int step = 0; step <= POWER_STEPS; step++) {
        __global real *from = &AT(vectors, 0, 2 * GROUP_ID + step % 2);
        __global real *to = &AT(vectors, 0, 2 * GROUP_ID + 1 - step % 2);
        real squares = 0;
        FOR_SHARE(i, 0, ROWS(a)) {
            to[i] = step == 0 ? starting_value(i) : product_at(m, ROWS(a), from, i) / norm;
            squares += square(to[i]);
        }
        norm = sqrt(group_sum(squares, scratch));
        sync_global();
    }
    if (LOCAL_ID == 0) ITEM(largest, GROUP_ID) = norm;
}
