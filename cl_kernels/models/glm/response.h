// What a row of a generalised linear model contributes, at a linear predictor η. Nothing overflows before its result
// does.
#include "blas/gram/batch.h"

/// The first three are for proportions, and the rest for a variance that is a power of the mean.
ENUM(LinkKind) { LINK_KIND_LOGIT, LINK_KIND_PROBIT, LINK_KIND_CLOGLOG, LINK_KIND_LOG, LINK_KIND_IDENTITY,
                LINK_KIND_INVERSE };

/// A model's family and link, and which rows count for how much.
typedef struct {
    LinkKind link;
    /// Whether a row's information is the observed one, where that is never negative.
    flag is_observed;
    /// If there are `folds`, row i is in fold i % folds. Only the `held` one counts, or else only the others.
    int folds, held;
    flag counts_held;
    /// Those of a multinomial model, or 0.
    int classes;
    real power;
    /// Targets and weights are multiplied by these, to bring them to about 1.
    real target_scale, weight_scale;
    /// Added to each predictor.
    real level;
} Response;

/// The sums that a pass keeps. The last two are largest values instead, for a direction that may separate the rows.
enum { DEVIANCE_SUM, WEIGHT_SUM, INFORMATION_SUM, SCORE_SUM, PEARSON_SUM, PREDICTOR_SUM, MOST_GAIN, MOST_VIOLATION,
       TALLIES };

#define OFFSET_AT(i) (LENGTH(offsets) > 0 ? (real)ITEM(offsets, i) : 0)

INLINE real weight_of(Response response, MATRIX(const datum, weights), long first_row, long i) {
    bool counts = response.folds == 0
        || ((first_row + i) % response.folds == response.held) == (response.counts_held != 0);
    return counts ? WEIGHT_AT(i) * response.weight_scale : 0;
}

// At a weight of 1. The score is minus half the deviance's derivative in η, and the information the score's.
typedef struct { real deviance, score, expected, observed; } Unit;

// What takes most of a row's time, so that a CPU can find it for many rows at once. For the logit it is the odds of the
// rarer outcome and log1p of that, and otherwise exp(η) and log(y).
typedef struct { real exponential, logarithm; } Costly;
#define EXPONENTIAL_OF(link, eta) exp((link) == LINK_KIND_LOGIT ? -fabs(eta) : (eta))
#define LOGARITHM_OF(link, exponential, y) ((link) == LINK_KIND_LOGIT ? log1p(exponential) : log(y))

// For a probability p of η: its logarithm, that one's derivative, and minus the second derivative.
typedef struct { real logarithm, slope, curvature; } Tail;

INLINE Tail normal_tail(real eta) {
    Tail tail;
    if (eta < -8) {
        // Laplace's continued fraction for the Mills ratio.
        real excess = 0;
        for (int term = 20; term > 0; term--) excess = term / (excess - eta);
        tail.slope = excess - eta, tail.curvature = tail.slope * excess;
        tail.logarithm = -square(eta) / 2 - log(tail.slope * sqrt(4 * acos((real)0)));
    } else {
        real beyond = erfc(fabs(eta) * sqrt((real)0.5f)) / 2, p = eta < 0 ? beyond : 1 - beyond;
        tail.logarithm = eta < 0 ? log(p) : log1p(-beyond);
        tail.slope = exp(-square(eta) / 2) / (p * sqrt(4 * acos((real)0)));
        tail.curvature = tail.slope * (tail.slope + eta);
    }
    return tail;
}

// The tails of success and of failure. The second's slope is negated.
INLINE void find_tails(LinkKind link, real eta, Costly costly, Tail *success, Tail *failure) {
    if (link == LINK_KIND_LOGIT) {
        real likely = 1 / (1 + costly.exponential), rare = costly.exponential * likely, logarithm = -costly.logarithm;
        *success = (Tail){logarithm + fmin(eta, (real)0), eta < 0 ? likely : rare, likely * rare};
        *failure = (Tail){logarithm - fmax(eta, (real)0), eta < 0 ? rare : likely, likely * rare};
    } else if (link == LINK_KIND_PROBIT) {
        *success = normal_tail(eta), *failure = normal_tail(-eta);
    } else {
        real hazard = fmin(costly.exponential, LARGEST / 4), p = -expm1(-hazard);
        real slope = hazard < EPSILON ? 1 : hazard * exp(-hazard) / p;
        real logarithm = hazard < EPSILON ? eta : hazard > 1 ? log1p(-exp(-hazard)) : log(p);
        *success = (Tail){logarithm, slope, slope * fmax(slope + hazard - 1, hazard / 2)};
        *failure = (Tail){-hazard, hazard, hazard};
    }
}

INLINE Unit binomial_unit(LinkKind link, real eta, real y, Costly costly) {
    Tail success, failure;
    find_tails(link, eta, costly, &success, &failure);
    real saturated = 0 < y && y < 1 ? y * log(y) + (1 - y) * log1p(-y) : 0;
    Unit unit = {2 * (saturated - y * success.logarithm - (1 - y) * failure.logarithm),
                 y * success.slope - (1 - y) * failure.slope,
                 success.slope * failure.slope, y * success.curvature + (1 - y) * failure.curvature};
    return unit;
}

INLINE real mean_of(LinkKind link, real eta) {
    if (link == LINK_KIND_LOGIT) return 1 / (1 + exp(-eta));
    if (link == LINK_KIND_PROBIT) return erfc(-eta * sqrt((real)0.5f)) / 2;
    if (link == LINK_KIND_CLOGLOG) return -expm1(-exp(eta));
    return link == LINK_KIND_LOG ? exp(eta) : link == LINK_KIND_IDENTITY ? eta : 1 / eta;
}

INLINE Unit power_unit(LinkKind link, real power, real eta, real y, Costly costly) {
    real mean = link == LINK_KIND_LOG ? costly.exponential : mean_of(link, eta);
    // The derivative of the mean's logarithm.
    real rate = link == LINK_KIND_LOG ? 1 : (link == LINK_KIND_IDENTITY ? 1 : -1) / eta;
    if (power == 0) {
        real slope = link == LINK_KIND_IDENTITY ? 1 : mean * rate;
        return (Unit){square(y - mean), (y - mean) * slope, square(slope), square(slope)};
    }
    real logarithm = link == LINK_KIND_LOG ? eta : log(mean), ratio = y > 0 ? costly.logarithm - logarithm : 0;
    // They are y·μ^(1 - power) and μ^(2 - power).
    real given = power == 1 || y == 0 ? y : y * exp((1 - power) * logarithm);
    real fitted = power == 1 ? mean : exp((2 - power) * logarithm), half_deviance;
    // With expm1, the deviance keeps its digits where y is large and near the mean.
    if (y <= 0) half_deviance = fitted / (2 - power) - (y == 0 ? 0 : given / (1 - power));
    else if (power == 1)
        half_deviance = fabs(ratio) > (real)0.25f ? y * ratio - (y - mean) : y * (ratio + expm1(-ratio));
    else if (power == 2) half_deviance = expm1(ratio) - ratio;
    else half_deviance = exp((2 - power) * (logarithm + ratio))
        * (expm1((power - 2) * ratio) / (2 - power) - expm1((power - 1) * ratio) / (1 - power));
    real expected = fitted * square(rate);
    bool is_convex = link == LINK_KIND_LOG && 1 <= power && power <= 2;
    return (Unit){2 * half_deviance + 0 * logarithm, (given - fitted) * rate, expected,
                  is_convex ? (2 - power) * fitted + (power - 1) * given : expected};
}

INLINE Unit unit_of_row(Response response, real eta, real y, Costly costly) {
    if (response.link <= LINK_KIND_CLOGLOG) return binomial_unit(response.link, eta, y, costly);
    return power_unit(response.link, response.power, eta, y, costly);
}
