// The program that fits short groups of a few features.
#include "models/groups/held.cl"
