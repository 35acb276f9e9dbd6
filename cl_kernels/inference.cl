// The program behind robust standard errors, intervals and influence.
#include "include/pair.h"
#include "models/inference/residuals.cl"
#include "models/inference/scores.cl"
#include "models/inference/products.cl"
#include "models/inference/rows.cl"
