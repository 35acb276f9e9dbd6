// One update of y, with a group for each tile.
#include "ops/update.h"

KERNEL void update(const __global real *x_data, __global real *y_data, Update u) {
    update_tile(u.tiles, u.how, u.alpha, x_data, u.x, y_data, u.y);
}
