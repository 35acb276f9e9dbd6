// Moves a solution by z, the solution of the scaled equations for what it has left unexplained. A group for each
// target.
#include "models/regression/columns.h"

// The `first` step starts from zero, and needs no gradient. `whitened` is R times the right-hand side, where RᵀR is the
// inverse of A, so its squares are what the step takes off the objective.
KERNEL void take_step(flag first, flag centred, COLUMNS, MATRIX(const real, whitened),
                      MATRIX(const real, z), MATRIX(const real, gradient), MATRIX(real, slopes),
                      MATRIX(real, progress)) {
    __local pair pair_scratch[GROUP];
    __local real scratch[GROUP];
    long k = GROUP_ID, features = ROWS(z), target = features + k;
    real unit = TARGET_UNIT(target), gain = 0;
    int top = largest_unit(PASS_COLUMNS, features, scratch);
    FOR_SHARE(j, 0, features) gain += square(AT(whitened, j, k));
    gain = group_sum(gain, scratch);
    // Data too small for its factor to be represented gives a gradient of NaN, and keeps the solution that it has.
    bool moves = first || isfinite(gain);

    pair at_means = 0;
    real2 step = 0, solution = 0;
    real extra_penalty = 0;
    FOR_SHARE(j, 0, moves ? features : 0) {
        real before = first ? 0 : SCALED_SLOPE(j, k), after = before + AT(z, j, k);
        pair change = pair_of(AT(z, j, k) * UNIT(j) / unit);
        SLOPE(j, k) = first ? change : pair_add(SLOPE(j, k), change);
        at_means = pair_add(at_means, pair_multiply(MEAN(m, j), change));
        step += both_squares(AT(z, j, k), PASS_COLUMNS, j, top);
        solution += both_squares(after, PASS_COLUMNS, j, top);
        extra_penalty += PENALTY(j) * AT(z, j, k) * (before + after);
    }
    at_means = group_pair_sum(at_means, pair_scratch);
    extra_penalty = group_sum(extra_penalty, scratch);
    real size = relative_size(step, solution, pair_scratch);
    if (LOCAL_ID == 0) LAST_STEP(k) = moves ? size : INFINITY;
    if (LOCAL_ID == 0 && moves) {
        pair mean_residual = !centred ? pair_of(0) : first ? MEAN(m, target) : pair_divide(RESIDUAL_SUM(k), WEIGHT(m));
        INTERCEPT(k) = centred ? pair_add(first ? pair_of(0) : INTERCEPT(k), pair_add(mean_residual, -at_means))
            : pair_of(0);
        real before = first ? UNIT(target) > 0
            : pair_add(RESIDUAL_SQUARES(k), -pair_multiply(RESIDUAL_SUM(k), mean_residual)).x * unit * unit;
        UNEXPLAINED(k) = fmax(before - gain - extra_penalty, (real)0);
    }
}
