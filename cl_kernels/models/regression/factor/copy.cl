// Writes out the system, for the blocked factorisation to work on. A group for each column of the sides.
#include "models/regression/factor/system.h"

KERNEL void copy_system(MATRIX(const real, columns), MATRIX(const real, scaled), MATRIX(real, a), MATRIX(real, sides)) {
    long j = GROUP_ID;
    FOR_SHARE(i, 0, ROWS(scaled)) {
        AT(sides, i, j) = side_entry(PASS(columns), PASS(scaled), i, j);
        if (j < COLS(a)) AT(a, i, j) = matrix_entry(PASS(columns), PASS(scaled), i, j);
    }
}
