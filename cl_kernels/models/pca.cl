// The two ends of a principal component analysis, on either side of an eigendecomposition.
#include "include/group.h"
#include "stats/moments.h"

// The exponent of the unit in which the longest feature has a length of about 1.
INLINE int spread_exponent(MOMENTS(m), long features, flag centred, __local real *scratch) {
    real top = NO_EXPONENT;
    FOR_SHARE(j, 0, features) {
        real squares = cross_product(PASS_MOMENTS(m), j, j, centred).x;
        if (squares > 0 && isfinite(squares)) top = fmax(top, EXPONENT(m, j) + ilogb(squares) / 2);
    }
    return group_max(top, scratch);
}

// The features' cross-products in that unit. A group for each column.
KERNEL void common_products(flag centred, MOMENTS(m), MATRIX(real, products)) {
    __local real scratch[GROUP];
    long j = GROUP_ID;
    int unit = spread_exponent(PASS_MOMENTS(m), ROWS(products), centred, scratch);
    FOR_SHARE(i, 0, ROWS(products)) {
        int exponent = (int)(EXPONENT(m, i) + EXPONENT(m, j)) - 2 * unit;
        AT(products, i, j) = ldexp(cross_product(PASS_MOMENTS(m), i, j, centred).x, exponent);
    }
}

/// What is known of the cth component, and feature c's mean.
typedef struct { real singular_value, deviation, share, feature_mean; } ComponentFigures;

// Column c of `figures` describes the component with the cth largest of the ascending `values`.
// The leading components go to the columns of `components`, signed so that their largest entry is positive.
// Uncentred components need the centred products, `scatter`, and those times the leading `vectors`, for their variance.
// A group for each.
KERNEL void describe_components(flag centred, MOMENTS(m), MATRIX(const real, values), MATRIX(const real, vectors),
                                MATRIX(const real, scatter), MATRIX(const real, scattered), MATRIX(real, components),
                                MATRIX(real, figures)) {
    __local real scratch[GROUP];
    __local long index_scratch[GROUP];
    long c = GROUP_ID, features = LENGTH(values), own = features - 1 - c;
    bool is_kept = c < COLS(components), needs_scatter = is_kept && !centred;
    int unit = spread_exponent(PASS_MOMENTS(m), features, centred, scratch);
    int scatter_unit = spread_exponent(PASS_MOMENTS(m), features, true, scratch);

    real total = 0, along = 0, largest = 0;
    FOR_SHARE(j, 0, features) {
        total += centred ? fmax(ITEM(values, j), (real)0) : AT(scatter, j, j);
        if (needs_scatter) along += AT(vectors, j, own) * AT(scattered, j, COLS(scattered) - 1 - c);
        largest = fmax(largest, fabs(AT(vectors, j, own)));
    }
    total = group_sum(total, scratch);
    along = group_sum(along, scratch);
    largest = group_max(largest, scratch);
    long first = features - 1;
    FOR_SHARE(j, 0, features) first = fabs(AT(vectors, j, own)) == largest ? min(first, j) : first;
    first = group_first(first, index_scratch);
    FOR_SHARE(j, 0, is_kept ? features : 0) {
        AT(components, j, c) = AT(vectors, first, own) < 0 ? -AT(vectors, j, own) : AT(vectors, j, own);
    }
    if (LOCAL_ID > 0) return;

    real value = fmax(ITEM(values, own), (real)0), squares = centred ? value : fmax(along, (real)0);
    // As in scikit-learn, only PCA takes a degree of freedom off.
    real weight = WEIGHT(m).x * ((real)(ROW_COUNT(m) - centred) / (real)ROW_COUNT(m));
    RECORD(ComponentFigures, figures, c) = (ComponentFigures){
        .singular_value = ldexp(sqrt(value), unit),
        .deviation = ldexp(sqrt(squares) / sqrt(weight), scatter_unit),
        .share = squares / total,
        .feature_mean = centred ? ldexp(MEAN(m, c).x, (int)EXPONENT(m, c)) : 0,
    };
}
