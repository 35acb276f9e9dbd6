// How well a model predicts.
#include "stats/moments.h"

// R² from the moments of [residuals | targets]. A work-item for each target.
KERNEL void score(MOMENTS(m), MATRIX(real, scores)) {
    long k = GLOBAL_ID, target = LENGTH(scores) + k;
    if (k >= LENGTH(scores)) return;
    real total = SCATTER(m, target, target).x, ratio = cross_product(PASS_MOMENTS(m), k, k, false).x / total;
    ITEM(scores, k) = total > 0 ? 1 - ldexp(ratio, 2 * (int)(EXPONENT(m, k) - EXPONENT(m, target))) : NAN;
}
