// The two ends of a principal component analysis, on either side of an eigendecomposition.
#define SUMS 5
#include "include/sums.h"
#include "models/placing.h"
#include "stats/moments.h"

// The sums that describe a component.
enum { TOTAL, ALONG, SPREAD, BOUND, SIZE };

// The exponent of the unit in which the longest feature has a length of about 1.
INLINE int spread_exponent(MOMENTS(m), long features, flag centred, __local real *scratch) {
    real top = NO_EXPONENT;
    FOR_SHARE(j, 0, features) {
        real squares = cross_product(PASS_MOMENTS(m), j, j, centred).x;
        if (squares > 0 && isfinite(squares)) top = fmax(top, EXPONENT(m, j) + ilogb(squares) / 2);
    }
    return group_max(top, scratch);
}

// What takes feature j from the units of its moments to that `unit`, or if it is `scaled`, to a length of 1.
INLINE real gain_of(MOMENTS(m), long j, bool centred, bool scaled, int unit) {
    real squares = cross_product(PASS_MOMENTS(m), j, j, centred).x;
    return !(squares > 0) ? 0 : scaled ? 1 / sqrt(squares) : ldexp((real)1, (int)EXPONENT(m, j) - unit);
}

// The features' cross-products in those units, and how the data is brought to them. A group for each column.
KERNEL void common_products(flag centred, flag scaled, MOMENTS(m), MATRIX(real, products), MATRIX(real, placings)) {
    __local real scratch[GROUP];
    long j = GROUP_ID;
    int unit = spread_exponent(PASS_MOMENTS(m), ROWS(products), centred, scratch);
    real gain = gain_of(PASS_MOMENTS(m), j, centred, scaled, unit);
    FOR_SHARE(i, 0, ROWS(products))
        AT(products, i, j) =
            cross_product(PASS_MOMENTS(m), i, j, centred).x * gain_of(PASS_MOMENTS(m), i, centred, scaled, unit) * gain;
    if (LOCAL_ID > 0 || COLS(placings) == 0) return;
    // The factor must be a normal number, and the others make up for that.
    int exponent = clamp((int)EXPONENT(m, j), 2 - MAX_EXPONENT, MAX_EXPONENT - 2), rest = EXPONENT(m, j) - exponent;
    pair centre = centred && gain > 0 ? MEAN(m, j) : 0;
    RECORD(Placing, placings, j) =
        (Placing){ldexp((real)1, -exponent), ldexp(centre.x, rest), ldexp(centre.y, rest), ldexp(gain, -rest)};
}

/// What is known of the cth component, and of feature c.
typedef struct {
    real singular_value, deviation, share, feature_mean, feature_scale;
    /// Its eigenvalue in the common unit. The rest are sums over the features, weighted by the squares of its entries.
    real value;
    /// Of their cross-products with themselves, of the bounds on the rounding of those, and of their plain squares.
    real spread, rounding, size;
    /// The greatest of those cross-products.
    real widest;
} ComponentFigures;

// Column c of `figures` describes the component with the cth largest of the ascending `values`.
// The leading components go to the columns of `components`, signed so that their largest entry is positive.
// Uncentred components need the centred products, `scatter`, and those times the leading `vectors`, for their variance.
// A group for each.
KERNEL void describe_components(flag centred, flag scaled, MOMENTS(m), MATRIX(const real, values),
                                MATRIX(const real, vectors), MATRIX(const real, scatter), MATRIX(const real, scattered),
                                MATRIX(real, components), MATRIX(real, figures)) {
    __local real scratch[GROUP];
    __local long index_scratch[GROUP];
    __local SumsScratch sums_scratch;
    long c = GROUP_ID, features = LENGTH(values), own = features - 1 - c;
    bool is_kept = c < COLS(components), needs_scatter = is_kept && !centred;
    int unit = spread_exponent(PASS_MOMENTS(m), features, centred, scratch);
    int scatter_unit = spread_exponent(PASS_MOMENTS(m), features, true, scratch);

    real sums[SUMS] = {0}, largest = 0, widest = 0;
    FOR_SHARE(j, 0, features) {
        real entry = AT(vectors, j, own), gain = gain_of(PASS_MOMENTS(m), j, centred, scaled, unit);
        real squares = cross_product(PASS_MOMENTS(m), j, j, centred).x, weight = square(entry * gain);
        sums[TOTAL] += centred ? fmax(ITEM(values, j), (real)0) : AT(scatter, j, j);
        if (needs_scatter) sums[ALONG] += entry * AT(scattered, j, COLS(scattered) - 1 - c);
        sums[SPREAD] += weight * squares, sums[BOUND] += weight * ROUNDING(m, j);
        sums[SIZE] += weight * cross_product(PASS_MOMENTS(m), j, j, false).x;
        largest = fmax(largest, fabs(entry)), widest = fmax(widest, squares * gain * gain);
    }
    sum_each(sums, &sums_scratch);
    largest = group_max(largest, scratch), widest = group_max(widest, scratch);
    long first = features - 1;
    FOR_SHARE(j, 0, features) first = fabs(AT(vectors, j, own)) == largest ? min(first, j) : first;
    first = group_first(first, index_scratch);
    FOR_SHARE(j, 0, is_kept ? features : 0) {
        AT(components, j, c) = AT(vectors, first, own) < 0 ? -AT(vectors, j, own) : AT(vectors, j, own);
    }
    if (LOCAL_ID > 0) return;

    real value = fmax(ITEM(values, own), (real)0), squares = centred ? value : fmax(sums[ALONG], (real)0);
    // As in scikit-learn, only PCA takes a degree of freedom off.
    real weight = WEIGHT(m).x * ((real)(ROW_COUNT(m) - centred) / (real)ROW_COUNT(m));
    real own_scale = ldexp(sqrt(SCATTER(m, c, c).x) / sqrt(weight), (int)EXPONENT(m, c));
    RECORD(ComponentFigures, figures, c) = (ComponentFigures){
        .singular_value = scaled ? sqrt(value) * sqrt(weight) : ldexp(sqrt(value), unit),
        .deviation = scaled ? sqrt(value) : ldexp(sqrt(squares) / sqrt(weight), scatter_unit),
        .share = squares / sums[TOTAL],
        .feature_mean = centred ? ldexp(MEAN(m, c).x, (int)EXPONENT(m, c)) : 0,
        .feature_scale = scaled && own_scale > 0 ? own_scale : 1,
        .value = value, .spread = sums[SPREAD], .rounding = sums[BOUND], .size = sums[SIZE], .widest = widest,
    };
}
