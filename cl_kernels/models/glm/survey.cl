// The pass over the targets alone.
#include "models/glm/tally.h"
#include "models/predictor.h"

/// Its sums, and then its largest values, in the places of a pass's tallies.
enum { SURVEYED_WEIGHT, SURVEYED_TARGET, SURVEYED_OFFSET, SURVEYED_ROWS, SURVEYED_LIKELIHOOD, SURVEYED_LARGEST = 6 };

INLINE bool is_in_range(Response response, real y) {
    if (response.classes > 0) return y >= 0 && y == floor(y);
    if (response.link <= LINK_KIND_CLOGLOG) return 0 <= y && y <= 1;
    return response.power <= 0 || (response.power < 2 ? y >= 0 : y > 0);
}

// The log-likelihood of a mean that equals the target, or NaN if it has no closed form. A proportion's weight is its
// trials.
INLINE real saturated(Response response, real dispersion, real y, real weight) {
    real precision = weight / dispersion, circle = 4 * acos((real)0);
    if (response.link <= LINK_KIND_CLOGLOG) {
        if (y == 0 || y == 1) return 0;
        real ways = lgamma(weight + 1) - lgamma(weight * y + 1) - lgamma(weight * (1 - y) + 1);
        return ways + weight * (y * log(y) + (1 - y) * log1p(-y));
    }
    if (response.power == 0) return log(precision / circle) / 2;
    if (response.power == 1) return y == 0 || y == 1 ? -weight * y : weight * (y * log(y) - y - lgamma(y + 1));
    if (response.power == 2) return precision * log(precision) - precision - lgamma(precision) - log(y);
    return response.power == 3 ? (log(precision / circle) - 3 * log(y)) / 2 : NAN;
}

// The likelihood is left out at a `dispersion` of 0. `faults` get the first row with a target out of range, and the
// first with an offset that is not finite. The targets are summed times 2^-40, so that their sum stays in range.
KERNEL void survey_targets(Response response, real dispersion, MATRIX(const datum, y), MATRIX(const datum, weights),
                           MATRIX(const datum, offsets), MATRIX(real, tallies), MATRIX(uint, faults)) {
    __local SumsScratch scratch;
    real sums[SUMS] = {0}, largest = 0;
    FOR_SHARE(i, GROUP_ID * PREDICTED_ROWS, min((GROUP_ID + 1) * PREDICTED_ROWS, ROWS(y))) {
        real weight = WEIGHT_AT(i), target = ITEM(y, i);
        if (!(weight > 0)) continue;
        if (!is_in_range(response, target)) atomic_min(&ITEM(faults, 0), (uint)i);
        if (!isfinite(OFFSET_AT(i))) atomic_min(&ITEM(faults, 1), (uint)i);
        sums[SURVEYED_WEIGHT] += weight, sums[SURVEYED_ROWS] += 1, largest = fmax(largest, target);
        sums[SURVEYED_TARGET] += weight * (target * 0x1p-40f), sums[SURVEYED_OFFSET] += weight * OFFSET_AT(i);
        if (dispersion > 0) sums[SURVEYED_LIKELIHOOD] += saturated(response, dispersion, target, weight);
    }
    store_sums(sums, &scratch, PASS(tallies));
    store_largest(largest, 0, scratch.parts[0], PASS(tallies));
}
