// The two ends of a pass that measures the data along directions of the scaled features.
#include "include/tiles.h"
#include "models/regression/columns.h"

// A direction as a solution whose fitted values are the data along it. Entries below `noise` times its largest count as
// zero. A group for each.
KERNEL void directions_to_slopes(int centred, real noise, MOMENTS(m), MATRIX(const real, columns),
                                 MATRIX(const real, directions), MATRIX(real, slopes), MATRIX(int, terms)) {
    __local pair scratch[GROUP];
    __local real plain_scratch[GROUP];
    __local bool counts[GROUP];
    real largest = 0;
    FOR_SHARE(j, 0, ROWS(directions)) largest = fmax(largest, fabs(AT(directions, j, GROUP_ID)));
    largest = group_max(largest, plain_scratch);

    pair at_means = 0;
    int count = 0;
    for (long first = 0; first < ROWS(directions); first += GROUP) {
        long j = first + LOCAL_ID;
        counts[LOCAL_ID] = j < ROWS(directions) && !(fabs(AT(directions, j, GROUP_ID)) <= noise * largest);
        if (counts[LOCAL_ID]) {
            SLOPE(j, GROUP_ID) = two_product(AT(directions, j, GROUP_ID), UNIT(j));
            at_means = pair_add(at_means, pair_multiply(MEAN(m, j), SLOPE(j, GROUP_ID)));
        }
        sync_local();
        for (int e = 0; e < (LOCAL_ID == 0 ? GROUP : 0); e++)
            if (counts[e]) AT(terms, ++count, GROUP_ID) = first + e;
        sync_local();
    }
    at_means = group_pair_sum(at_means, scratch);
    if (LOCAL_ID > 0) return;
    INTERCEPT(GROUP_ID) = centred ? -at_means : pair_of(0);
    AT(terms, 0, GROUP_ID) = count;
}

// The cross-products in their own units, with `blank` on the diagonal for a column of zeros.
KERNEL void plain_cross_products(Tiles tiles, int centred, real blank, MOMENTS(m), MATRIX(real, products)) {
    FOR_EACH(i, j, products, tiles) {
        real product = ldexp(cross_product(PASS_MOMENTS(m), i, j, centred).x, (int)(EXPONENT(m, i) + EXPONENT(m, j)));
        AT(products, i, j) = i == j && product == 0 ? blank : product;
    }
}
