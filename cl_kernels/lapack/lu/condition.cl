// Hager's estimate of ‖A⁻¹‖₁, from several starting vectors at once: the columns of x, a group for each. The host
// solves with A and with its transpose in between. x has the size √‖A‖₁, so that no solve overflows needlessly.
#include "lapack/lu/pivot.h"

INLINE real probe_size(MATRIX(const real, norm)) { return sqrt(VALUE(norm)); }

// Ones, Higham's alternating ramp, and then scattered signs. Each has a 1-norm of 1.
KERNEL void start_probes(MATRIX(const real, norm), MATRIX(real, x), MATRIX(real, estimates)) {
    long j = GROUP_ID, n = ROWS(x);
    FOR_SHARE(i, 0, n) {
        uint scattered = (uint)(i + 1) * (uint)(i + 7 * j) * 2654435761u + (uint)j * 0x9e3779b9u;
        real ramp = (i % 2 ? -1 : 1) * (1 + (i + (real)0.5f) / n) / (real)1.5f;
        AT(x, i, j) = (j == 0 ? 1 : j == 1 ? ramp : scattered >> 31 ? -1 : 1) * probe_size(PASS(norm)) / n;
    }
    if (LOCAL_ID == 0) ITEM(estimates, j) = 0;
}

// Notes each solution's norm, and replaces it by its signs.
KERNEL void take_signs(MATRIX(const real, norm), MATRIX(real, x), MATRIX(real, estimates)) {
    __local real scratch[GROUP];
    long j = GROUP_ID;
    real sum = 0;
    FOR_SHARE(i, 0, ROWS(x)) {
        sum += size_of(AT(x, i, j));
        AT(x, i, j) = copysign(probe_size(PASS(norm)), AT(x, i, j));
    }
    sum = group_sum(sum, scratch);
    if (LOCAL_ID == 0) ITEM(estimates, j) = fmax(ITEM(estimates, j), sum);
}

// Replaces each gradient by the unit vector of its largest entry.
KERNEL void take_steepest(MATRIX(const real, norm), MATRIX(real, x)) {
    __local Candidate scratch[GROUP];
    long j = GROUP_ID;
    Candidate own = no_candidate();
    FOR_SHARE(i, 0, ROWS(x)) own = better(own, (Candidate){size_of(AT(x, i, j)), i});
    int chosen = group_best(own, scratch).row;
    FOR_SHARE(i, 0, ROWS(x)) AT(x, i, j) = i == chosen ? probe_size(PASS(norm)) : 0;
}

KERNEL void reciprocal_condition(MATRIX(const real, norm), MATRIX(const real, estimates), MATRIX(real, out)) {
    real largest = 0, size = probe_size(PASS(norm));
    for (int j = 0; j < LENGTH(estimates); j++) largest = fmax(largest, ITEM(estimates, j));
    if (GLOBAL_ID == 0) VALUE(out) = size == 0 ? 0 : 1 / largest / size;
}

// The largest magnitude in each column of U, over `largest`. A group for each.
KERNEL void column_growth(MATRIX(const real, largest), MATRIX(const real, lu), MATRIX(real, growths)) {
    __local real scratch[GROUP];
    long j = GROUP_ID;
    real own = 0;
    FOR_SHARE(i, 0, min(j + 1, ROWS(lu))) own = fmax(own, size_of(AT(lu, i, j)));
    own = group_max(own, scratch);
    if (LOCAL_ID == 0) ITEM(growths, j) = VALUE(largest) == 0 ? 1 : own / VALUE(largest);
}
