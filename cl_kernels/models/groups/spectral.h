// One group's minimum-norm solve. It follows the method of a whole fit, with Jacobi rotations for the eigenpairs.
#include "models/groups/sums.h"

#define MAX_SWEEPS 40
#define SYMMETRIC(i, j) GRAM(max(i, j), min(i, j))
// The solution is kept after the eigenvectors.
#define SOLUTION FEATURES

INLINE void rotate_pair(Work *work, int p, int q) {
    real ratio = (GRAM(q, q) - GRAM(p, p)) / (2 * GRAM(q, p)), t = copysign(1 / (fabs(ratio) + hypot(ratio, 1)), ratio);
    real c = 1 / sqrt(1 + t * t), s = t * c;
    GRAM(p, p) -= t * GRAM(q, p);
    GRAM(q, q) += t * GRAM(q, p);
    GRAM(q, p) = 0;
    // The target's row turns too, and ends as Vᵀ·b.
    for (int i = 0; i < SIDE; i++) {
        if (i == p || i == q) continue;
        real a = SYMMETRIC(i, p), b = SYMMETRIC(i, q);
        SYMMETRIC(i, p) = c * a - s * b;
        SYMMETRIC(i, q) = s * a + c * b;
    }
    FOR_COLUMNS(j, 0, FEATURES) {
        real a = VECTOR_AT(p, j), b = VECTOR_AT(q, j);
        VECTOR_AT(p, j) = c * a - s * b;
        VECTOR_AT(q, j) = s * a + c * b;
    }
}

INLINE void diagonalise(Work *work) {
    FOR_COLUMNS(d, 0, SIDE) FOR_COLUMNS(j, 0, FEATURES) VECTOR_AT(d, j) = d == j;
    for (int sweep = 0, turned = 1; turned && sweep < MAX_SWEEPS; sweep++) {
        turned = 0;
        FOR_COLUMNS(q, 1, FEATURES) FOR_COLUMNS(p, 0, q) if (fabs(GRAM(q, p)) > EPSILON / 16) {
            rotate_pair(work, p, q);
            turned = 1;
        }
    }
}

INLINE int largest_entry(Work *work, int d) {
    int best = 0;
    FOR_COLUMNS(j, 1, FEATURES) if (fabs(VECTOR_AT(d, j)) > fabs(VECTOR_AT(d, best))) best = j;
    return best;
}

// Gauss-Jordan on the vectors `null[..count]`, pivoting on the first `nullity`. In those, what cancels to within
// `tolerance` becomes zero.
INLINE void echelon(Work *work, const int *null, int nullity, int count, real tolerance) {
    for (int c = 0; c < nullity; c++) {
        int pivot = largest_entry(work, null[c]);
        for (int other = 0; other < count; other++) {
            real excess = other == c ? 0 : VECTOR_AT(null[other], pivot);
            FOR_COLUMNS(j, 0, excess != 0 ? FEATURES : 0) {
                real before = VECTOR_AT(null[other], j);
                real after = fma(-excess, VECTOR_AT(null[c], j) / VECTOR_AT(null[c], pivot), before);
                VECTOR_AT(null[other], j) = other < nullity && fabs(after) <= tolerance * fabs(before) ? 0 : after;
            }
        }
    }
}

// Takes vector d to the data's units, and a null vector to a largest entry near 1. Entries
// within `tolerance` of nothing become zero first.
INLINE void to_data_units(Work *work, const Frame *frame, int d, real tolerance) {
    real noise = tolerance * fabs(VECTOR_AT(d, largest_entry(work, d)));
    int top = -4 * MAX_EXPONENT;
    FOR_COLUMNS(j, 0, FEATURES) {
        VECTOR_AT(d, j) = fabs(VECTOR_AT(d, j)) > noise
            ? VECTOR_AT(d, j) * (frame->unit[j] > 0 ? frame->unit[j] : d != SOLUTION) : 0;
        if (VECTOR_AT(d, j) != 0) top = max(top, ilogb(VECTOR_AT(d, j)) - frame->exponent[j]);
    }
    // The solution's entries may span the whole range, so it keeps its own size.
    if (d == SOLUTION) top = 0;
    FOR_COLUMNS(j, 0, FEATURES) VECTOR_AT(d, j) = ldexp(VECTOR_AT(d, j), -top - frame->exponent[j]);
}

// Gram-Schmidt, twice over, along the null vectors and on to the solution, which follows them in `null`.
INLINE void project_out(Work *work, const int *null, int nullity) {
    for (int c = 0; c < nullity; c++) {
        real scale = unit_scale(fabs(VECTOR_AT(null[c], largest_entry(work, null[c]))));
        FOR_COLUMNS(j, 0, FEATURES) VECTOR_AT(null[c], j) *= scale;
    }
    for (int c = 1; c <= nullity; c++)
        for (int step = 0; step < 2 * c; step++) {
            int earlier = null[step % c];
            real along = 0, squares = 0;
            FOR_COLUMNS(j, 0, FEATURES) {
                along = fma(VECTOR_AT(earlier, j), VECTOR_AT(null[c], j), along);
                squares += square(VECTOR_AT(earlier, j));
            }
            FOR_COLUMNS(j, 0, FEATURES) VECTOR_AT(null[c], j) -= along / squares * VECTOR_AT(earlier, j);
        }
}

// Gives the rank, which is at most `most`.
INLINE int solve_by_spectrum(Work *work, const Frame *frame, long most, real slopes[FEATURES]) {
    real norm = one_norm(work), gap = INFINITY, sum_noise = 0, data_noise = 0;
    int null[SIDE], nullity = 0;
    diagonalise(work);
    FOR_COLUMNS(d, 0, FEATURES) {
        real value = GRAM(d, d), from_sums = 0, from_data = 0;
        int above = 0;
        FOR_COLUMNS(j, 0, FEATURES) {
            from_sums += norm * frame->sum_noise[j] * square(VECTOR_AT(d, j));
            from_data += frame->data_noise[j] * square(VECTOR_AT(d, j));
            above += GRAM(j, j) > value || (GRAM(j, j) == value && j < d);
        }
        if (value > from_sums + from_data && above < most) {
            FOR_COLUMNS(j, 0, FEATURES) VECTOR_AT(SOLUTION, j) += VECTOR_AT(d, j) * GRAM(FEATURES, d) / value;
            gap = fmin(gap, value);
        } else {
            null[nullity++] = d;
            sum_noise = fmax(sum_noise, from_sums);
            data_noise = fmax(data_noise, from_data);
        }
    }
    real tolerance = fmin(sum_noise / gap + 8 * sqrt(data_noise / gap / (most + 1)), (real)1e-3f);
    null[nullity] = SOLUTION;
    echelon(work, null, nullity, nullity, 0);
    for (int c = 0; c <= nullity; c++) to_data_units(work, frame, null[c], c < nullity ? tolerance : 0);
    echelon(work, null, nullity, nullity + 1, tolerance);
    project_out(work, null, nullity);
    real target_unit = frame->unit[FEATURES];
    FOR_COLUMNS(j, 0, FEATURES)
        slopes[j] = target_unit > 0 ? ldexp(VECTOR_AT(SOLUTION, j), frame->exponent[j]) / target_unit : 0;
    return FEATURES - nullity;
}
