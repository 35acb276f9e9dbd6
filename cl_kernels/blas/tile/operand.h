// What the tile engines share. An engine multiplies lines of A by lines of B, step by step, into a tile of sums in
// registers. A kernel is an instance of one: it defines `struct Hooks` and the functions that the engine declares,
// which say how operands are loaded and what becomes of the sums.
#include "include/real.h"

typedef struct Hooks Hooks;

// The lines of an operand that a group multiplies, rows of A or columns of B, and the steps along them.
typedef struct { const __global real *start; long next_line, next_step; int lines; } Operand;

INLINE Operand operand_from(Operand x, int line, int step) {
    x.start += line * x.next_line + step * x.next_step;
    return x;
}

// A sum of more steps than this is stored in several runs, since one long sum drifts. 0 is no limit.
#ifndef RUN
#define RUN 0
#endif
// Whether each step has a weight, which makes the product A·diag(w)·B.
#ifndef WEIGHTED
#define WEIGHTED 0
#endif
