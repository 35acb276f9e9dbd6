// The slices of Z that a GPU group keeps in local memory, and the tiles of the Gram matrix that its teams own.
//
// The columns are cut into blocks of BLOCK, and a last BORDER of them that is no block. A stage holds DEPTH rows of STAGED
// blocks and the border. A team of TEAM work-items multiplies two staged blocks; there are TEAMS such tiles, and SPLITS
// teams on each, which share out a stage's rows. src/stats/gram/staged.rs chooses all of these.
#include "stats/batch.h"

#define THREADS (TEAM * TEAMS * SPLITS)
#define WIDTH (STAGED * BLOCK + BORDER)
// The padding puts four successive rows in different banks.
#define PITCH (WIDTH + 4)

// A team's blocks: where they start in a stage, and in the Gram matrix. `row` is negative for a team with no tile.
typedef struct { int staged_row, staged_col, row, col; } Tile;

// Adds a run's sum to its partial, or starts the partial with it.
INLINE void add_run(__global wide *partial, real sum, bool start) { *partial = start ? (wide)sum : *partial + sum; }
