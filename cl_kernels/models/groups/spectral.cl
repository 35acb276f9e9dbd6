// From a slot's eigenpairs to its minimum-norm solution, by the method of a whole fit. A work-item for each.
#include "models/groups/cholesky.cl"

// Vector `features` is the solution. The list `null` has the dropped directions, and then that.
typedef struct { __global real *vectors, *solution, *null; const __global GroupColumn *frame; int features; } Work;

#define VECTOR_OF(work, d) ((d) == (work).features ? (work).solution : (work).vectors + (d) * (work).features)
#define LISTED(work, c) VECTOR_OF(work, (int)(work).null[c])
#define FOR_FEATURES(j) for (int j = 0; j < work.features; j++)

INLINE int largest_entry(Work work, const __global real *vector) {
    int best = 0;
    FOR_FEATURES(j) best = fabs(vector[j]) > fabs(vector[best]) ? j : best;
    return best;
}

// Gauss-Jordan on the first `count` listed vectors, pivoting on the first `nullity`. In those, what cancels to within
// `tolerance` becomes zero.
INLINE void echelon(Work work, int nullity, int count, real tolerance) {
    for (int c = 0; c < nullity; c++) {
        const __global real *own = LISTED(work, c);
        int pivot = largest_entry(work, own);
        for (int other = 0; other < count; other++) {
            __global real *vector = LISTED(work, other);
            real excess = other == c ? 0 : vector[pivot];
            if (excess == 0) continue;
            FOR_FEATURES(j) {
                real after = fma(-excess, own[j] / own[pivot], vector[j]);
                vector[j] = other < nullity && fabs(after) <= tolerance * fabs(vector[j]) ? 0 : after;
            }
        }
    }
}

// Takes a vector to the data's units, and a null one to a largest entry near 1. Entries within `tolerance` of nothing
// become zero first.
INLINE void to_data_units(Work work, __global real *vector, bool is_null, real tolerance) {
    real noise = tolerance * fabs(vector[largest_entry(work, vector)]);
    int top = -4 * MAX_EXPONENT;
    FOR_FEATURES(j) {
        vector[j] = fabs(vector[j]) > noise ? vector[j] * (work.frame[j].unit > 0 ? work.frame[j].unit : is_null) : 0;
        if (vector[j] != 0) top = max(top, ilogb(vector[j]) - (int)work.frame[j].exponent);
    }
    // The solution's entries may span the whole range, so it keeps its own size.
    FOR_FEATURES(j) vector[j] = ldexp(vector[j], -(is_null ? top : 0) - (int)work.frame[j].exponent);
}

// Gram-Schmidt, twice over, along the null vectors and on to the solution.
INLINE void project_out(Work work, int nullity) {
    for (int c = 0; c < nullity; c++) {
        __global real *vector = LISTED(work, c);
        real scale = unit_scale(fabs(vector[largest_entry(work, vector)]));
        FOR_FEATURES(j) vector[j] *= scale;
    }
    for (int c = 1; c <= nullity; c++)
        for (int step = 0; step < 2 * c; step++) {
            __global real *vector = LISTED(work, c), *earlier = LISTED(work, step % c);
            real along = 0, squares = 0;
            FOR_FEATURES(j) along = fma(earlier[j], vector[j], along), squares += square(earlier[j]);
            FOR_FEATURES(j) vector[j] -= along / squares * earlier[j];
        }
}

// Whether the features add up to a constant other than zero along any null vector.
INLINE bool holds_constant(Work work, int nullity, real tolerance) {
    bool holds = false;
    for (int c = 0; c < nullity; c++) {
        const __global real *vector = LISTED(work, c);
        real sum = 0, size = 0;
        FOR_FEATURES(j) {
            real term = fabs(vector[j]) > tolerance ? vector[j] * work.frame[j].mean * work.frame[j].unit : 0;
            sum += term, size += fabs(term);
        }
        holds = holds || fabs(sum) > fmax(tolerance, sqrt(EPSILON)) * size;
    }
    return holds;
}

// The `spare` members, of at least 2·features + 1 elements, are workspace. A coefficient that is not estimable gets no
// standard error.
KERNEL void finish_by_spectrum(GROUP_SLOTS, MATRIX(const int, unsettled), MATRICES(const, equations),
                               MATRIX(const real, values), MATRICES(, vectors), MATRICES(, spare), GROUP_RESULTS) {
    long place = GLOBAL_ID;
    if (place >= ITEM(counts, SPECTRAL_PLACE)) return;
    long slot = ITEM(unsettled, place);
    int features = vectors_members.rows, nullity = 0;
    __global real *room = &MEMBER(spare, place, 0, 0);
    Work work = {&MEMBER(vectors, place, 0, 0), room, room + features, FRAME_OF(slot), features};
    long most = ROWS_WITH_WEIGHT(work.frame, features) - centred;
    real norm = one_norm(PASS_STACK(equations), slot), gap = INFINITY, sum_noise = 0, data_noise = 0, explained = 0;
    real leverage = 0;
    FOR_FEATURES(j) work.solution[j] = 0;
    FOR_FEATURES(d) {
        __global real *vector = VECTOR_OF(work, d);
        real value = AT(values, place, d), from_sums = 0, from_data = 0, along = 0, of_means = 0;
        FOR_FEATURES(j) {
            GroupColumn own = work.frame[j];
            from_sums += norm * own.sum_noise * square(vector[j]), from_data += own.data_noise * square(vector[j]);
            along = fma(vector[j], own.side, along), of_means = fma(vector[j], own.mean * own.unit, of_means);
        }
        if (value > from_sums + from_data && features - d <= most) {
            FOR_FEATURES(j) work.solution[j] += vector[j] * along / value, vector[j] /= sqrt(value);
            gap = fmin(gap, value), explained += square(along) / value, leverage += square(of_means) / value;
        } else {
            work.null[nullity++] = d;
            sum_noise = fmax(sum_noise, from_sums), data_noise = fmax(data_noise, from_data);
        }
    }
    real tolerance = fmin(sum_noise / gap + 8 * sqrt(data_noise / gap / (most + 1)), (real)1e-3f);
    work.null[nullity] = features;
    echelon(work, nullity, nullity, 0);
    if (holds_constant(work, nullity, tolerance)) leverage = NAN;
    for (int c = 0; c <= nullity; c++) to_data_units(work, LISTED(work, c), c < nullity, c < nullity ? tolerance : 0);
    echelon(work, nullity, nullity + 1, tolerance);
    project_out(work, nullity);

    Written written = start_writing(PASS_SLOTS, slot, features, features - nullity, explained);
    real target_unit = work.frame[features].unit;
    FOR_FEATURES(j) {
        real variance = 0;
        FOR_FEATURES(d) variance += square(VECTOR_OF(work, d)[j]);
        for (int c = 0; c < nullity; c++) variance = LISTED(work, c)[j] != 0 ? NAN : variance;
        real slope = target_unit > 0 ? ldexp(work.solution[j], (int)work.frame[j].exponent) / target_unit : 0;
        write_feature(&written, work.frame, j, slope, variance, PASS_RESULTS);
    }
    end_writing(written, work.frame, centred, features - nullity, BY_SPECTRUM, leverage, PASS_RESULTS);
}
