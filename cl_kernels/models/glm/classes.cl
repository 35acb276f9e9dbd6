// The passes of a multinomial model. `predictors` has a column for each row, with an entry for each class that has
// coefficients. Any class before those has a predictor of zero.
#include "include/tiles.h"
#include "models/glm/tally.h"
#include "models/predictor.h"

#define FIXED_CLASSES (response.classes - (int)ROWS(predictors))
#define PREDICTOR_OF(k) ((k) < FIXED_CLASSES ? 0 : AT(predictors, (k) - FIXED_CLASSES, i))
#define FOR_OWN_ROWS(i) FOR_SHARE(i, GROUP_ID * PREDICTED_ROWS, min((GROUP_ID + 1) * PREDICTED_ROWS, ROWS(y)))

// `factors` may have no columns. Otherwise a row's has three entries for each of those classes: the score, the
// information, and the probability times the root of the weight.
KERNEL void weigh_classes(Response response, long first_row, MATRIX(const datum, y), MATRIX(const datum, weights),
                          MATRIX(const real, predictors), MATRIX(real, factors), MATRIX(real, tallies)) {
    __local SumsScratch scratch;
    real sums[SUMS] = {0};
    FOR_OWN_ROWS(i) {
        real weight = weight_of(response, PASS(weights), first_row, i), others = 0;
        int best = 0, own = weight > 0 ? clamp((int)ITEM(y, i), 0, response.classes - 1) : 0, count = ROWS(predictors);
        for (int k = 1; k < response.classes; k++) best = PREDICTOR_OF(k) > PREDICTOR_OF(best) ? k : best;
        real top = PREDICTOR_OF(best);
        for (int k = 0; k < response.classes; k++) others += k == best ? 0 : exp(PREDICTOR_OF(k) - top);
        sums[DEVIANCE_SUM] += 2 * weight * (log1p(others) + (top - PREDICTOR_OF(own))), sums[WEIGHT_SUM] += weight;
        for (int k = 0; k < count; k++) {
            real p = exp(AT(predictors, k, i) - top) / (1 + others);
            real rest = k + FIXED_CLASSES == best ? others / (1 + others) : 1 - p;
            sums[INFORMATION_SUM] += weight * p * rest;
            if (COLS(factors) == 0) continue;
            AT(factors, k, i) = weight * (k + FIXED_CLASSES == own ? rest : -p);
            AT(factors, count + k, i) = weight * p * rest, AT(factors, 2 * count + k, i) = sqrt(weight) * p;
        }
    }
    store_sums(sums, &scratch, PASS(tallies));
}

// As `measure_direction`, for the margins of each row's class over the others.
KERNEL void measure_margins(Response response, long first_row, MATRIX(const datum, y), MATRIX(const datum, weights),
                            MATRIX(const real, predictors), MATRIX(real, tallies)) {
    __local real scratch[GROUP];
    real gain = 0, violation = 0;
    FOR_OWN_ROWS(i) {
        if (!(weight_of(response, PASS(weights), first_row, i) > 0)) continue;
        int own = clamp((int)ITEM(y, i), 0, response.classes - 1);
        for (int k = 0; k < response.classes; k++) {
            real margin = PREDICTOR_OF(own) - PREDICTOR_OF(k);
            gain = fmax(gain, margin), violation = fmax(violation, -margin);
        }
    }
    store_largest(gain, violation, scratch, PASS(tallies));
}

// Each column of `rows` times each of its `factors`, one below the other. If there is room, a last entry says whether
// the row has weight.
KERNEL void expand_rows(Tiles tiles, MATRIX(const real, rows), MATRIX(const real, factors),
                        MATRIX(const datum, weights), MATRIX(real, out)) {
    FOR_EACH(j, i, out, tiles) {
        int k = (int)j / (int)ROWS(rows);
        AT(out, j, i) = k < ROWS(factors) ? AT(rows, j - k * ROWS(rows), i) * AT(factors, k, i) : WEIGHT_AT(i) > 0;
    }
}

// Puts each class's own block, which was summed apart so that nothing cancels, on the diagonal of the information.
KERNEL void place_blocks(Tiles tiles, MATRIX(const real, blocks), MATRIX(real, information)) {
    FOR_EACH(i, j, blocks, tiles) AT(information, i, i / COLS(blocks) * COLS(blocks) + j) = AT(blocks, i, j);
}

// From each row's predictors, one for every class, to its probabilities.
KERNEL void find_probabilities(MATRIX(datum, predictors)) {
    long i = GLOBAL_ID;
    if (i >= ROWS(predictors)) return;
    real top = AT(predictors, i, 0), total = 0;
    for (int k = 1; k < COLS(predictors); k++) top = fmax(top, (real)AT(predictors, i, k));
    for (int k = 0; k < COLS(predictors); k++) total += exp(AT(predictors, i, k) - top);
    for (int k = 0; k < COLS(predictors); k++) AT(predictors, i, k) = exp(AT(predictors, i, k) - top) / total;
}
