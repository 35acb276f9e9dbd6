// The two ends of a pass that measures the data along directions of the scaled features.
#include "include/tiles.h"
#include "models/regression/columns.h"

// A direction as a solution whose fitted values are the data along it. A group for each.
KERNEL void directions_to_slopes(int centred, MOMENTS(m), MATRIX(const real, columns), MATRIX(const real, directions),
                                 MATRIX(real, slopes)) {
    __local pair scratch[GROUP];
    pair at_means = 0;
    FOR_SHARE(j, 0, ROWS(directions)) {
        SLOPE(j, GROUP_ID) = two_product(AT(directions, j, GROUP_ID), UNIT(j));
        at_means = pair_add(at_means, pair_multiply(MEAN(m, j), SLOPE(j, GROUP_ID)));
    }
    at_means = group_pair_sum(at_means, scratch);
    if (LOCAL_ID == 0) INTERCEPT(GROUP_ID) = centred ? -at_means : pair_of(0);
}

// The cross-products in their own units, with `blank` on the diagonal for a column of zeros.
KERNEL void plain_cross_products(Tiles tiles, int centred, real blank, MOMENTS(m), MATRIX(real, products)) {
    FOR_EACH(i, j, products, tiles) {
        real product = ldexp(cross_product(PASS_MOMENTS(m), i, j, centred).x, (int)(EXPONENT(m, i) + EXPONENT(m, j)));
        AT(products, i, j) = i == j && product == 0 ? blank : product;
    }
}
