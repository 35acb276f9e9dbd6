// The program that solves a regression from its moments. It computes in the wide type.
#include "include/pair.h"
#include "models/regression/equations.cl"
#include "models/regression/factor/copy.cl"
#include "models/regression/factor/apply.cl"
#include "models/regression/step.cl"
#include "models/regression/inference.cl"
#include "models/regression/score.cl"
