// How a model brings a column to standard units.
#include "include/real.h"

/// The value becomes (value·factor - centre - centre_tail)·gain.
typedef struct { real factor, centre, centre_tail, gain; } Placing;

INLINE real standardised(real value, Placing own) {
    return (fma(value, own.factor, -own.centre) - own.centre_tail) * own.gain;
}
