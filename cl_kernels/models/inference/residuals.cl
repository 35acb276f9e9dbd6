// The multipliers of least squares: each row's weight times its residual. A row's score is that times its features.
#include "models/placing.h"
#include "models/predictor.h"

/// What takes a row's predictor to its multiplier.
typedef struct {
    /// Of the target's `Placing`.
    real factor, centre, gain;
    /// What the predictor and the target's tail leave out.
    real level;
    /// Brings the multipliers to about 1.
    real scale;
} Line;

INLINE real multiplier_of(Line line, real predictor, real target, real weight) {
    real residual = fma(target, line.factor, -line.centre) * line.gain - (predictor + line.level);
    return weight > 0 ? residual * line.scale * weight : 0;
}

// Either output may have no rows.
KERNEL void find_multipliers(Line line, BATCH, MATRIX(const real, table), MATRIX(real, multipliers),
                             MATRIX(datum, squares)) {
    FOR_PREDICTED(i, predictor) {
        real multiplier = multiplier_of(line, predictor, ITEM(y, i), WEIGHT_AT(i));
        if (LENGTH(multipliers) > 0) ITEM(multipliers, i) = multiplier;
        if (LENGTH(squares) > 0) ITEM(squares, i) = square(multiplier);
    }
}

// Divides each multiplier by 1 - h, or by its root. The `lengths` are the leverages at a weight of 1. `fault` gets the
// first row whose leverage is within `rounding` of 1.
KERNEL void discount_leverage(flag by_root, real rounding, MATRIX(const datum, weights), MATRIX(const real, lengths),
                              MATRIX(real, multipliers), MATRIX(uint, fault)) {
    long i = GLOBAL_ID;
    if (i >= LENGTH(lengths)) return;
    real rest = 1 - ITEM(lengths, i) * WEIGHT_AT(i);
    if (rest < rounding) atomic_min(&VALUE(fault), (uint)i);
    ITEM(multipliers, i) /= by_root ? sqrt(rest) : rest;
}
