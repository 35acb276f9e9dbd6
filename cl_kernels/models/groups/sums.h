// One group's normal equations at unit scale. The target is column FEATURES.
#include "blas/gram/batch.h"

#define SIDE (FEATURES + 1)
#define TRIANGLE (SIDE * (SIDE + 1) / 2)
// Rows in a run, and the noise floor of its sums, as for a whole fit.
#define RUN 256
#define RUN_NOISE (8 * EPSILON)

// GRAM holds the equations, and FACTOR a run's sums and then their Cholesky factor: one triangle in the quick build,
// which never needs the equations again. VECTOR_AT holds eigenvectors. src/models/regression/groups.rs counts these
// cells.
#if CAREFUL
typedef struct { __global real *cells; long step; } Work;
#define CELL(k) work->cells[(k) * work->step]
#define FOR_COLUMNS(j, from, to) for (int j = from; j < (to); j++)
#else
typedef struct { real cells[TRIANGLE]; } Work;
#define CELL(k) work->cells[k]
#define FOR_COLUMNS(j, from, to) _Pragma("unroll") for (int j = 0; j < SIDE; j++) if ((from) <= j && j < (to))
#endif
#define GRAM(i, j) CELL((i) * ((i) + 1) / 2 + (j))
#define FACTOR(i, j) CELL(CAREFUL * TRIANGLE + (i) * ((i) + 1) / 2 + (j))
#define VECTOR_AT(d, j) CELL(2 * TRIANGLE + (d) * FEATURES + (j))

// Column j is held in units of 2^exponent. `unit` takes it from there to unit length, and is 0 if it is constant.
typedef struct { int exponent[SIDE]; real mean[SIDE], unit[SIDE], sum_noise[SIDE], data_noise[SIDE]; } Frame;

#define DATUM_AT(i, j) ((real)((j) < FEATURES ? AT(x, i, j) : ITEM(y, i)))

// Whether the equations could be formed: not with NaN or infinity, nor in the quick build for a long group or extreme
// values.
INLINE bool form_equations(Work *work, Frame *frame, bool centred, MATRIX(const datum, x), MATRIX(const datum, y),
                           long start, long end) {
    const long longest_quick = 8 * RUN;
    if (!CAREFUL && end - start > longest_quick) return false;
    real scale[SIDE], shift[SIDE], sums[SIDE], rows = end - start;
    FOR_COLUMNS(j, 0, SIDE) {
        real largest = 0, a = DATUM_AT(start, j), b = DATUM_AT((start + end) / 2, j), c = DATUM_AT(end - 1, j);
        for (long i = start; CAREFUL && i < end; i++) largest = fmax(largest, fabs(DATUM_AT(i, j)));
        scale[j] = CAREFUL ? unit_scale(largest) : 1;
        frame->exponent[j] = CAREFUL ? -ilogb(scale[j]) : 0;
        shift[j] = centred ? scale[j] * fmax(fmin(a, b), fmin(fmax(a, b), c)) : 0;
        sums[j] = 0;
        FOR_COLUMNS(k, 0, j + 1) GRAM(j, k) = FACTOR(j, k) = 0;
    }
    for (long i = start; i < end; i++) {
        real z[SIDE];
        FOR_COLUMNS(j, 0, SIDE) {
            z[j] = DATUM_AT(i, j) * scale[j] - shift[j];
            sums[j] += z[j];
            FOR_COLUMNS(k, 0, j + 1) FACTOR(j, k) = fma(z[j], z[k], FACTOR(j, k));
        }
        if (CAREFUL && ((i - start) % RUN == RUN - 1 || i == end - 1))
            for (int k = 0; k < TRIANGLE; k++) {
                CELL(k) += CELL(CAREFUL * TRIANGLE + k);
                CELL(CAREFUL * TRIANGLE + k) = 0;
            }
    }

    // The column sums are one long run in either build.
    real noise = RUN_NOISE * fmax(rows / RUN, (real)1), data_epsilon = DATA_BITS == 64 ? 0x1p-52f : 0x1p-23f;
    bool is_usable = true;
    FOR_COLUMNS(j, 0, SIDE) {
        real offset = centred ? sums[j] / rows : 0, uncentred = GRAM(j, j), squares = uncentred - sums[j] * offset;
        frame->mean[j] = shift[j] + offset;
        real from_sums = CAREFUL ? RUN_NOISE * fmax(rows / RUN / RUN, (real)1) * uncentred + noise * sums[j] * offset
            : noise * uncentred;
        real from_data = square(data_epsilon) * (squares + rows * square(frame->mean[j]));
        bool varies = squares > from_sums + (j < FEATURES ? from_data : 0);
        frame->unit[j] = varies ? 1 / sqrt(squares) : 0;
        frame->sum_noise[j] = varies ? from_sums / squares : RUN_NOISE;
        frame->data_noise[j] = varies ? from_data / squares : 0;
        is_usable = is_usable && isfinite(uncentred + from_data) && (CAREFUL || uncentred > sqrt(SMALLEST_NORMAL));
        FOR_COLUMNS(k, 0, j + 1) GRAM(j, k) = (GRAM(j, k) - sums[k] * offset) * frame->unit[j] * frame->unit[k];
    }
    return is_usable;
}

// ‖A‖₁, and at least 1.
INLINE real one_norm(Work *work) {
    real norm = 1;
    FOR_COLUMNS(j, 0, FEATURES) {
        real sum = 0;
        FOR_COLUMNS(i, 0, FEATURES) sum += fabs(i > j ? GRAM(i, j) : GRAM(j, i));
        norm = fmax(norm, sum);
    }
    return norm;
}

// Entry j of the scaled solution, as a slope in the frame's units.
INLINE real slope_of(real z, const Frame *frame, int j) {
    return frame->unit[FEATURES] > 0 ? z * frame->unit[j] / frame->unit[FEATURES] : 0;
}
