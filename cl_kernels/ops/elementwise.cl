// Updates each element of y from itself, a number alpha and the matching element of x.
#include "include/real.h"
#include "include/tiles.h"

// Mirrors `Update` in src/ops/elementwise.rs.
enum { ADD_MULTIPLE, MULTIPLY, DIVIDE, SCALE, SHIFT };

KERNEL void update(Tiles tiles, int how, real alpha, MATRIX(const real, x), MATRIX(real, y)) {
    switch (how) {
    case ADD_MULTIPLE: SET_EACH(real, i, j, y, tiles, fma(alpha, AT(x, i, j), AT(y, i, j))) break;
    case MULTIPLY:     SET_EACH(real, i, j, y, tiles, AT(y, i, j) * AT(x, i, j)) break;
    case DIVIDE:       SET_EACH(real, i, j, y, tiles, AT(y, i, j) / AT(x, i, j)) break;
    case SCALE:        SET_EACH(real, i, j, y, tiles, AT(y, i, j) * alpha) break;
    case SHIFT:        SET_EACH(real, i, j, y, tiles, AT(y, i, j) + alpha) break;
    }
}
