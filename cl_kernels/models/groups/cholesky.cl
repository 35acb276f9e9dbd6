// Judging and writing each slot's Cholesky solve. A work-item for each.
#include "models/groups/slots.h"

/// The solvers that a group may use.
ENUM(Allowed) { ALLOWED_ANY, ALLOWED_CHOLESKY, ALLOWED_SPECTRAL };

// ‖A‖₁, and at least 1.
INLINE real one_norm(MATRICES(const, equations), long slot) {
    real norm = 1;
    for (int j = 0; j < equations_members.cols; j++) {
        real sum = 0;
        for (int i = 0; i < equations_members.rows; i++) sum += fabs(MEMBER(equations, slot, i, j));
        norm = fmax(norm, sum);
    }
    return norm;
}

INLINE real columns_product(MATRICES(const, sides), long slot, int first_row, int a, int b) {
    real sum = 0;
    for (int i = first_row; i < sides_members.rows; i++)
        sum = fma(MEMBER(sides, slot, i, a), MEMBER(sides, slot, i, b), sum);
    return sum;
}

// Whether every direction stands above its noise floor. If not, what it wrote means nothing.
INLINE bool write_solve(GROUP_SLOTS, long slot, real norm, MATRICES(const, sides), GROUP_RESULTS) {
    const __global GroupColumn *frame = FRAME_OF(slot);
    int features = sides_members.rows, rank = 0;
    for (int j = 0; j < features; j++) rank += frame[j].unit > 0;
    Written written = start_writing(PASS_SLOTS, slot, features, rank,
                                    columns_product(PASS_STACK(sides), slot, 0, features, features));
    real leak = 0;
    for (int j = 0; j < features; j++) {
        real z = columns_product(PASS_STACK(sides), slot, j, j, features);
        real squares = columns_product(PASS_STACK(sides), slot, j, j, j);
        write_feature(&written, frame, j, slope_of(z, frame[j], frame[features]), squares, PASS_RESULTS);
        leak += (norm * frame[j].sum_noise + frame[j].data_noise) * squares;
    }
    real leverage = columns_product(PASS_STACK(sides), slot, 0, features + 1, features + 1);
    end_writing(written, frame, centred, rank, BY_CHOLESKY, leverage, PASS_RESULTS);
    return leak < 1 && written.df >= 0;
}

// The `sides` are L⁻¹·[I | b | m]. A slot that needs the spectral solve joins the `unsettled`, and its equations go to
// the same place among the `copies`.
KERNEL void finish_by_cholesky(GROUP_SLOTS, Allowed allowed, MATRIX(const int, info), MATRICES(const, equations),
                               MATRICES(const, sides), GROUP_RESULTS, MATRIX(int, unsettled), MATRICES(, copies)) {
    long slot = GLOBAL_ID;
    if (slot >= ITEM(counts, SLOTS_PLACE)) return;
    int features = sides_members.rows;
    bool has_rows = ROWS_WITH_WEIGHT(FRAME_OF(slot), features) > 0;
    if (has_rows && allowed != ALLOWED_SPECTRAL && ITEM(info, slot) == 0
        && write_solve(PASS_SLOTS, slot, one_norm(PASS_STACK(equations), slot), PASS_STACK(sides), PASS_RESULTS))
        return;
    if (!has_rows || allowed == ALLOWED_CHOLESKY) {
        write_no_fit(GROUP_IN(slot), BY_CHOLESKY, PASS_RESULTS);
        return;
    }
    int place = atomic_inc(&ITEM(counts, SPECTRAL_PLACE));
    ITEM(unsettled, place) = slot;
    for (int j = 0; j < features; j++)
        for (int i = 0; i < features; i++) MEMBER(copies, place, i, j) = MEMBER(equations, slot, i, j);
}
