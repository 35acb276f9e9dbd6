// The program behind solves of stacks whose members fit in a GPU's registers.
#include "batched/held_solve.cl"
