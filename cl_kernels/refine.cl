// The program behind a regression's further passes over the data. It computes in pairs of the wide type.
#include "include/pair.h"
#include "models/regression/residuals.cl"
#include "models/regression/whiten.cl"
