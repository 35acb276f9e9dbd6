// The passes of a model with one linear predictor.
#include "models/glm/tally.h"
#include "models/predictor.h"

// A row's information is kept within these, so that the data's type holds it and the working residual.
#define LEAST_INFORMATION 1e-10f
#define MOST_INFORMATION (DATA_BITS == 64 ? sqrt(LARGEST) : 1e25f)

#define ETA_AT(i) (room[(i) - first] + response.level + OFFSET_AT(i))
#define TARGET_AT(i) (ITEM(y, i) * response.target_scale)

// Finds each row's predictor, link and weight from one reading of it. Any output but the `tallies` may have no rows.
// `working` gets each row's working residual and information, `scores` its score and perhaps the root of its
// information, and `squares` its score's square.
KERNEL void weigh_rows(Response response, long first_row, BATCH, MATRIX(const datum, offsets),
                       MATRIX(const real, table), MATRIX(datum, working), MATRIX(real, scores), MATRIX(datum, squares),
                       MATRIX(real, tallies)) {
    __local SumsScratch scratch;
    real sums[SUMS] = {0};
    FIND_PREDICTORS;
#if GROUP == 1
    real exponentials[PREDICTED_ROWS], logarithms[PREDICTED_ROWS];
    for (int r = 0; r < PREDICTED_ROWS; r++)
        exponentials[r] = ETA_AT(min(first + r, end - 1)), logarithms[r] = TARGET_AT(min(first + r, end - 1));
    for (int r = 0; r < end - first; r += 8) {
        real8 exponential = EXPONENTIAL_OF(response.link, vload8(0, exponentials + r));
        vstore8(LOGARITHM_OF(response.link, exponential, vload8(0, logarithms + r)), 0, logarithms + r);
        vstore8(exponential, 0, exponentials + r);
    }
#endif
    FOR_SHARE(i, first, end) {
        real weight = weight_of(response, PASS(weights), first_row, i), score = 0, information = 0;
        if (weight > 0) {
            real eta = ETA_AT(i);
#if GROUP == 1
            Costly costly = {exponentials[i - first], logarithms[i - first]};
#else
            real exponential = EXPONENTIAL_OF(response.link, eta);
            Costly costly = {exponential, LOGARITHM_OF(response.link, exponential, TARGET_AT(i))};
#endif
            Unit unit = unit_of_row(response, eta, TARGET_AT(i), costly);
            score = weight * unit.score;
            information = fmax(weight * (response.is_observed ? unit.observed : unit.expected),
                               fabs(score) * LEAST_INFORMATION);
            bool is_valid = information < MOST_INFORMATION && isfinite(unit.deviance + score);
            sums[DEVIANCE_SUM] += is_valid ? weight * unit.deviance : INFINITY, sums[WEIGHT_SUM] += weight;
            sums[INFORMATION_SUM] += information, sums[SCORE_SUM] += score;
            sums[PREDICTOR_SUM] += information * square(eta);
            if (response.link > LINK_KIND_CLOGLOG && score != 0)
                sums[PEARSON_SUM] += score * (unit.score / unit.expected);
            if (!is_valid || information * MOST_INFORMATION < 1) score = information = 0;
        }
        if (ROWS(working) > 0)
            AT(working, i, 0) = information > 0 ? score / information : 0, AT(working, i, 1) = information;
        if (ROWS(scores) > 0) AT(scores, i, COLS(scores) - 1) = sqrt(information), AT(scores, i, 0) = score;
        if (ROWS(squares) > 0) ITEM(squares, i) = square(score);
    }
    store_sums(sums, &scratch, PASS(tallies));
}

// How far a direction moves the rows' predictors towards the ends of their range that their targets are at, and how far
// it moves any in another way. If it does only the first, the likelihood has no maximum.
KERNEL void measure_direction(Response response, long first_row, BATCH, MATRIX(const real, table),
                              MATRIX(real, tallies)) {
    __local real scratch[GROUP];
    real gain = 0, violation = 0;
    FOR_PREDICTED(i, predictor) {
        if (!(weight_of(response, PASS(weights), first_row, i) > 0)) continue;
        real move = predictor + response.level, target = ITEM(y, i);
        real side = target <= 0 ? -1 : target == 1 && response.link <= LINK_KIND_CLOGLOG;
        gain = fmax(gain, side * move), violation = fmax(violation, side == 0 ? fabs(move) : -side * move);
    }
    store_largest(gain, violation, scratch, PASS(tallies));
}

// Adds the offsets to the predictors, and then unless they are to stay `linear`, takes them to the means.
KERNEL void find_means(LinkKind link, flag linear, MATRIX(const datum, offsets), MATRIX(datum, predictors)) {
    long i = GLOBAL_ID;
    if (i >= ROWS(predictors)) return;
    for (int k = 0; k < COLS(predictors); k++) {
        real eta = AT(predictors, i, k) + OFFSET_AT(i);
        AT(predictors, i, k) = linear ? eta : mean_of(link, eta);
    }
}
