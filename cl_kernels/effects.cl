// The program behind absorbed fixed effects.
#include "models/effects/subtract.cl"
#include "models/effects/panel.cl"
#include "models/effects/components.cl"
#include "models/effects/solve.cl"
