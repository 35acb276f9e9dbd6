// The program behind the solves that go through an eigendecomposition. It computes in the wide type.
#include "include/pair.h"
#include "models/regression/spectrum.cl"
#include "models/regression/null_space.cl"
#include "models/regression/ridge_path.cl"
