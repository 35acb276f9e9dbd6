// A GPU group as a square of work-items that holds a small matrix in registers, dealt out cyclically both ways.
#include "include/kernel.h"

/// The work-items along each side.
#define SQUARE 16
#define HELD_ROW(i) ((i) * SQUARE + LOCAL_ID % SQUARE)
#define HELD_COL(j) ((j) * SQUARE + LOCAL_ID / SQUARE)
