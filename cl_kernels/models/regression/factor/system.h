// The system that Cholesky solves: [A | I | B | m], from `scaled` = [A | B | m]. A constant feature has a one on A's
// diagonal and a zero on I's, so that it drops out.
#include "models/regression/columns.h"

INLINE real matrix_entry(MATRIX(const real, columns), MATRIX(const real, scaled), long i, long j) {
    return i == j && UNIT(j) == 0 ? 1 : AT(scaled, i, j);
}

INLINE real side_entry(MATRIX(const real, columns), MATRIX(const real, scaled), long i, long j) {
    return j < ROWS(scaled) ? i == j && UNIT(j) > 0 : AT(scaled, i, j);
}
