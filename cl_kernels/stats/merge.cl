// The moments of two sets of rows together, by the pairwise update of Chan, Golub and LeVeque.
#include "include/tiles.h"
#include "stats/moments.h"

// Column j of both sides in the larger of their units.
typedef struct { int exponent, from_a, from_b; pair mean_a, gap; } Aligned;

INLINE Aligned align(MOMENTS(a), MOMENTS(b), bool takes_b, long j) {
    Aligned column;
    column.exponent = takes_b ? fmax(EXPONENT(a, j), EXPONENT(b, j)) : EXPONENT(a, j);
    column.from_a = (int)EXPONENT(a, j) - column.exponent;
    // Scaling by this much leaves zero.
    column.from_b = takes_b ? (int)EXPONENT(b, j) - column.exponent : NO_EXPONENT;
    column.mean_a = pair_ldexp(MEAN(a, j), column.from_a);
    column.gap = pair_add(pair_ldexp(MEAN(b, j), column.from_b), -column.mean_a);
    return column;
}

// With `reject` set, a b that met a fault adds nothing but the fault.
KERNEL void merge(Tiles tiles, flag reject, MOMENTS(a), MOMENTS(b), NEW_MOMENTS(m)) {
    bool takes_b = WEIGHT(b).x > 0 && !(reject && FAULT_ROW(b) >= 0);
    pair weight = takes_b ? pair_add(WEIGHT(a), WEIGHT(b)) : WEIGHT(a);
    pair share_of_b = takes_b ? pair_divide(WEIGHT(b), weight) : pair_of(0);
    pair leverage = pair_multiply(WEIGHT(a), share_of_b);
    FOR_EACH_OF(i, j, COLUMN_COUNT(m), COLUMN_COUNT(m), tiles) {
        if (i < j) continue;
        Aligned row = align(PASS_MOMENTS(a), PASS_MOMENTS(b), takes_b, i);
        Aligned col = align(PASS_MOMENTS(a), PASS_MOMENTS(b), takes_b, j);
        pair within = pair_add(pair_ldexp(SCATTER(a, i, j), row.from_a + col.from_a),
                               pair_ldexp(SCATTER(b, i, j), row.from_b + col.from_b));
        SCATTER(m, i, j) = SCATTER(m, j, i) =
            pair_add(within, pair_multiply(leverage, pair_multiply(row.gap, col.gap)));
        if (i == j) {
            MEAN(m, j) = pair_add(col.mean_a, pair_multiply(col.gap, share_of_b));
            EXPONENT(m, j) = col.exponent;
            ROUNDING(m, j) = ldexp(ROUNDING(a, j), 2 * col.from_a) + ldexp(ROUNDING(b, j), 2 * col.from_b);
        }
    }
    if (GLOBAL_ID == 0) {
        WEIGHT(m) = weight;
        LIGHTEST(m) = !takes_b ? LIGHTEST(a) : WEIGHT(a).x > 0 ? fmin(LIGHTEST(a), LIGHTEST(b)) : LIGHTEST(b);
        HEAVIEST(m) = takes_b ? fmax(HEAVIEST(a), HEAVIEST(b)) : HEAVIEST(a);
        ROW_COUNT(m) = ROW_COUNT(a) + (takes_b ? ROW_COUNT(b) : 0);
        FAULT_ROW(m) = FAULT_ROW(a) >= 0 ? FAULT_ROW(a) : FAULT_ROW(b);
        FAULT_COLUMN(m) = FAULT_ROW(a) >= 0 ? FAULT_COLUMN(a) : FAULT_COLUMN(b);
    }
}
