// The program around a second Gram matrix. It computes in the wide type.
#include "include/pair.h"
#include "models/regression/whiten.cl"
