// The groups in hand. Slot s has group `first + s`, or if there is a `pending` list, that entry of it.
#include "include/stack.h"
#include "models/groups/results.h"

/// How many slots are in use, and how many of those need the spectral solve.
enum { SLOTS_PLACE, SPECTRAL_PLACE, SLOT_PLACES };

/// A slot's column of `frames` has a `GroupColumn` for each feature and the target, and then one for the weights.
#define GROUP_SLOTS long first, flag centred, MATRIX(const int, pending), MATRIX(int, counts), MATRIX(real, frames)
#define PASS_SLOTS first, centred, PASS(pending), PASS(counts), PASS(frames)

#define GROUP_IN(slot) (LENGTH(pending) > 0 ? (long)ITEM(pending, first + (slot)) : first + (slot))
#define FRAME_OF(slot) (&RECORD(GroupColumn, frames, slot))

// In the last of a frame, the mean is the whole weight, and the unit the number of rows, or 0 if there can be no fit.
#define WEIGHT_IN(frame, features) frame[(features) + 1].mean
#define ROWS_WITH_WEIGHT(frame, features) ((long)frame[(features) + 1].unit)

// A fit as it is written, a feature at a time.
typedef struct { long group, df; real deviation, intercept; bool is_finite; } Written;

INLINE Written start_writing(GROUP_SLOTS, long slot, int features, int rank, real explained) {
    const __global GroupColumn *frame = FRAME_OF(slot);
    long df = ROWS_WITH_WEIGHT(frame, features) - centred - rank;
    Written written = {GROUP_IN(slot), df, deviation_of(frame[features], explained, df), frame[features].mean, true};
    return written;
}

// `variance` is its entry on the diagonal of the scaled inverse.
INLINE void write_feature(Written *written, const __global GroupColumn *frame, int j, real slope, real variance,
                          GROUP_RESULTS) {
    int exponent = frame[COLS(coefficients)].exponent - frame[j].exponent;
    datum coefficient = AT(coefficients, written->group, j) = ldexp(slope, exponent);
    real error = ldexp(written->deviation * frame[j].unit * sqrt(variance), exponent);
    AT(std_errors, written->group, j) = frame[j].unit > 0 ? error : NAN;
    written->intercept -= frame[j].mean * slope, written->is_finite = written->is_finite && isfinite(coefficient);
}

INLINE void write_no_fit(long g, int solver, GROUP_RESULTS) {
    for (int j = 0; j < COLS(coefficients); j++) AT(coefficients, g, j) = AT(std_errors, g, j) = NAN;
    ITEM(intercepts, g) = ITEM(intercept_errors, g) = NAN;
    ITEM(residual_dfs, g) = 0, ITEM(ranks, g) = NO_FIT, ITEM(solvers, g) = solver;
}

// `leverage` is that of the features' means, without the intercept's own.
INLINE void end_writing(Written written, const __global GroupColumn *frame, bool centred, int rank, int solver,
                        real leverage, GROUP_RESULTS) {
    int features = COLS(coefficients), exponent = frame[features].exponent - frame[features + 1].exponent;
    real error = ldexp(written.deviation * sqrt(1 / WEIGHT_IN(frame, features) + leverage), exponent);
    ITEM(intercepts, written.group) = ldexp(written.intercept, exponent);
    ITEM(intercept_errors, written.group) = centred ? error : NAN;
    ITEM(residual_dfs, written.group) = written.df, ITEM(ranks, written.group) = rank;
    ITEM(solvers, written.group) = solver;
    if (!written.is_finite) write_no_fit(written.group, solver, PASS_RESULTS);
}
