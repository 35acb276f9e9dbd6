// The program behind src/models/pca. It computes in the wide type.
#include "include/pair.h"
#include "models/pca.cl"
