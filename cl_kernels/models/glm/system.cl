// The equations of a Newton step.
#include "include/real.h"
#include "include/tiles.h"

// From the lower triangle of the information, beside the score, to a whole matrix and a side. `terms` has a column for
// what a ridge adds to the diagonal, and one for the parameters. One whose ridge is infinite, or that no row has
// information on, stays as it is. The diagonal grows by `damping` times itself and a `typical` entry.
KERNEL void form_step(Tiles tiles, real damping, real typical, MATRIX(const real, sums), MATRIX(const real, terms),
                      MATRIX(real, system)) {
    long last = ROWS(sums);
    FOR_EACH(i, j, system, tiles) {
        real ridge = AT(terms, i, 0);
        bool is_fixed = isinf(ridge) || (j < last && isinf(AT(terms, j, 0)));
        real entry = is_fixed ? 0 : j >= last ? AT(sums, i, last) - ridge * AT(terms, i, 1)
            : AT(sums, max(i, j), min(i, j));
        if (i == j) entry = is_fixed || entry + ridge == 0 ? typical : entry + ridge + damping * (entry + typical);
        AT(system, i, j) = entry;
    }
}
