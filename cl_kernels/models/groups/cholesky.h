// One group's Cholesky solve.
#include "models/groups/sums.h"

// Gives the rank, or -1 unless it is at most `most` and every direction stands above its noise floor.
INLINE int solve_by_cholesky(Work *work, const Frame *frame, long most, real slopes[FEATURES]) {
    real norm = one_norm(work), leak = 0;
    int rank = 0;
    // The diagonal keeps its reciprocals. The target's row becomes L⁻¹·b.
    FOR_COLUMNS(j, 0, FEATURES) {
        rank += frame->unit[j] > 0;
        FOR_COLUMNS(i, j, SIDE) {
            real entry = i == j && frame->unit[j] == 0 ? 1 : GRAM(i, j);
            FOR_COLUMNS(k, 0, j) entry = fma(-FACTOR(i, k), FACTOR(j, k), entry);
            FACTOR(i, j) = i == j ? 1 / sqrt(entry) : entry * FACTOR(j, j);
        }
    }
    // Column j of L⁻¹ gives both slope j and (A⁻¹)_jj.
    FOR_COLUMNS(j, 0, FEATURES) {
        real column[SIDE], z = 0, squares = 0;
        FOR_COLUMNS(i, j, FEATURES) {
            real entry = i == j;
            FOR_COLUMNS(k, j, i) entry = fma(-FACTOR(i, k), column[k], entry);
            column[i] = entry * FACTOR(i, i);
            z = fma(column[i], FACTOR(FEATURES, i), z);
            squares = fma(column[i], column[i], squares);
        }
        slopes[j] = slope_of(z, frame, j);
        leak += (norm * frame->sum_noise[j] + frame->data_noise[j]) * squares;
    }
    return leak < 1 && rank <= most ? rank : -1;
}
