// Conjugate gradients for the effects of every column at once. Each table has a row for each level.
//
// Sums over the levels are weighted by `level_weights`. A group takes a share of the levels in one column, and leaves
// its sum in a row for each share, which the next kernel adds up.
#include "include/group.h"
#include "models/effects/levels.h"
#include "ops/segments/walk.h"

INLINE terms other_effects(const Walk *walk, MATRIX(const uint, others), MATRIX(const real, effects), long i) {
    for (int j = 0; GROUP == 1 && j < COLS(others); j++) {
        PREFETCH_TERMS(*walk, effects, AT(others, min(i + LEAD, walk->end - 1), j));
    }
    terms sum = load_terms(walk, PASS(effects), AT(others, i, 0));
    return COLS(others) > 1 ? sum + load_terms(walk, PASS(effects), AT(others, i, 1)) : sum;
}

// For each level of one factor, the mean over its rows of the other factors' effects.
WALKING_KERNEL void average_effects(SEGMENTS, MATRIX(const real, parts), MATRIX(const uint, others),
                                    MATRIX(const real, effects)) {
    Walk walk = open_walk(PASS_SEGMENTS);
    WALK(walk, i, ITEM(parts, i) * other_effects(&walk, PASS(others), PASS(effects), i));
}

KERNEL void average_sums(MATRIX(const real, level_weights), MATRIX(real, sums)) {
    long level = GLOBAL_ID / COLS(sums), j = GLOBAL_ID - level * COLS(sums);
    if (level >= ROWS(sums)) return;
    AT(sums, level, j) = ITEM(level_weights, level) > 0 ? AT(sums, level, j) / ITEM(level_weights, level) : 0;
}

#define OPEN_COLUMN                                                                   \
    __local real scratch[GROUP];                                                      \
    long j = GROUP_ID % COLS(directions), own = GROUP_ID / COLS(directions);          \
    long first = own * share, end = min(first + share, ROWS(directions))

INLINE real total_of(MATRIX(const real, shares), long j, __local real *scratch) {
    real sum = 0;
    FOR_SHARE(i, 0, ROWS(shares)) sum += AT(shares, i, j);
    return group_sum(sum, scratch);
}

// The operator takes the `directions` to themselves plus the `means`.
KERNEL void measure_curvatures(long share, MATRIX(const real, level_weights), MATRIX(const real, directions),
                               MATRIX(const real, means), MATRIX(real, curvatures)) {
    OPEN_COLUMN;
    real sum = 0;
    FOR_SHARE(i, first, end)
        sum = fma(ITEM(level_weights, i) * AT(directions, i, j), AT(directions, i, j) + AT(means, i, j), sum);
    sum = group_sum(sum, scratch);
    if (LOCAL_ID == 0) AT(curvatures, own, j) = sum;
}

// A column stays as it is once its residual's `squares` are down to `floor`.
KERNEL void advance_effects(long share, real floor, MATRIX(const real, level_weights), MATRIX(const real, directions),
                            MATRIX(const real, means), MATRIX(const real, curvatures), MATRIX(const real, squares),
                            MATRIX(real, solution), MATRIX(real, residuals), MATRIX(real, new_squares)) {
    OPEN_COLUMN;
    real before = total_of(PASS(squares), j, scratch), curvature = total_of(PASS(curvatures), j, scratch);
    real length = before > floor && curvature > 0 ? before / curvature : 0, sum = 0;
    FOR_SHARE(i, first, end) {
        AT(solution, i, j) = fma(length, AT(directions, i, j), AT(solution, i, j));
        real residual = AT(residuals, i, j) = fma(-length, AT(directions, i, j) + AT(means, i, j), AT(residuals, i, j));
        sum = fma(ITEM(level_weights, i) * residual, residual, sum);
    }
    sum = group_sum(sum, scratch);
    if (LOCAL_ID == 0) AT(new_squares, own, j) = sum;
}

KERNEL void turn_directions(long share, real floor, MATRIX(const real, squares), MATRIX(const real, new_squares),
                            MATRIX(const real, residuals), MATRIX(real, directions)) {
    OPEN_COLUMN;
    real before = total_of(PASS(squares), j, scratch), after = total_of(PASS(new_squares), j, scratch);
    real kept = fmin(before, after) > floor ? after / before : 0;
    FOR_SHARE(i, first, end) AT(directions, i, j) = fma(kept, AT(directions, i, j), AT(residuals, i, j));
}
