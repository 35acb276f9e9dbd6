// How a principal component analysis brings a feature to common units.
#include "include/real.h"

/// The feature becomes (value·factor - centre - centre_tail)·gain.
typedef struct { real factor, centre, centre_tail, gain; } Placing;
