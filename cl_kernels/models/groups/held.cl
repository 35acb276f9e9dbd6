// A group's whole fit in one work-item's registers, so that the data's reading is all the traffic. Needs FEATURES and
// WEIGHTED. A group that is long, collinear, extreme or faulty goes on the `pending` list instead.
#include "models/groups/results.h"

/// Work-items in a GPU's group.
#define FITTING_GROUP 64
#define LONGEST 2048
// The target is column FEATURES.
#define SIDE (FEATURES + 1)
#define FOR_COLUMNS(j, from, to) _Pragma("unroll") for (int j = 0; j < SIDE; j++) if ((from) <= j && j < (to))
#define DATUM_AT(i, j) ((real)((j) < FEATURES ? AT(x, i, j) : ITEM(y, i)))
#define CELL(i, j) fit->cells[(i) * ((i) + 1) / 2 + (j)]

// The cells hold the equations at unit scale, and then their Cholesky factor.
typedef struct { real cells[SIDE * (SIDE + 1) / 2], weight; GroupColumn columns[SIDE]; int rows; } Fit;

INLINE bool form_equations(Fit *fit, bool centred, BATCH, long start, long end) {
    real shift[SIDE], sums[SIDE];
    FOR_COLUMNS(j, 0, SIDE) {
        shift[j] = centred ? median_of(DATUM_AT(start, j), DATUM_AT((start + end) / 2, j), DATUM_AT(end - 1, j)) : 0;
        sums[j] = 0;
        FOR_COLUMNS(k, 0, j + 1) CELL(j, k) = 0;
    }
    fit->weight = fit->rows = WEIGHTED ? 0 : end - start;
    for (long i = start; i < end; i++) {
        real z[SIDE], weight = WEIGHTED ? ITEM(weights, i) : 1;
        if (weight == 0) continue;
        if (WEIGHTED) fit->weight += weight > 0 ? weight : NAN, fit->rows++;
        FOR_COLUMNS(j, 0, SIDE) {
            z[j] = DATUM_AT(i, j) - shift[j];
            sums[j] += weight * z[j];
            FOR_COLUMNS(k, 0, j + 1) CELL(j, k) = fma(weight * z[j], z[k], CELL(j, k));
        }
    }
    real noise = RUN_NOISE * fmax((real)fit->rows / 256, (real)1);
    bool is_usable = fit->weight > sqrt(SMALLEST_NORMAL);
    FOR_COLUMNS(j, 0, SIDE) {
        real offset = centred ? sums[j] / fit->weight : 0, uncentred = CELL(j, j);
        fit->columns[j] = judged(shift[j] + offset, uncentred - sums[j] * offset, noise * uncentred, fit->weight,
                                 j < FEATURES);
        is_usable = is_usable && isfinite(uncentred + fit->columns[j].mean) && uncentred > sqrt(SMALLEST_NORMAL);
        FOR_COLUMNS(k, 0, j + 1)
            CELL(j, k) = (CELL(j, k) - sums[k] * offset) * fit->columns[j].unit * fit->columns[k].unit;
    }
    return is_usable;
}

// ‖A‖₁, and at least 1.
INLINE real one_norm(const Fit *fit) {
    real norm = 1;
    FOR_COLUMNS(j, 0, FEATURES) {
        real sum = 0;
        FOR_COLUMNS(i, 0, FEATURES) sum += fabs(i > j ? CELL(i, j) : CELL(j, i));
        norm = fmax(norm, sum);
    }
    return norm;
}

// Whether every direction stands above its noise floor. If not, what it wrote means nothing.
INLINE bool solve(Fit *fit, bool centred, long g, GROUP_RESULTS) {
    real norm = one_norm(fit), leak = 0, explained = 0, means[SIDE], leverage = 1 / fit->weight;
    int rank = 0;
    // The diagonal keeps its reciprocals. The target's row becomes L⁻¹·b, and `means` L⁻¹·m.
    FOR_COLUMNS(j, 0, FEATURES) {
        rank += fit->columns[j].unit > 0, means[j] = fit->columns[j].mean * fit->columns[j].unit;
        FOR_COLUMNS(i, j, SIDE) {
            real entry = i == j && fit->columns[j].unit == 0 ? 1 : CELL(i, j);
            FOR_COLUMNS(k, 0, j) entry = fma(-CELL(i, k), CELL(j, k), entry);
            CELL(i, j) = i == j ? 1 / sqrt(entry) : entry * CELL(j, j);
        }
        FOR_COLUMNS(k, 0, j) means[j] = fma(-CELL(j, k), means[k], means[j]);
        means[j] *= CELL(j, j), leverage += square(means[j]), explained += square(CELL(FEATURES, j));
    }
    int df = fit->rows - centred - rank;
    real deviation = deviation_of(fit->columns[FEATURES], explained, df), intercept = fit->columns[FEATURES].mean;
    // Column j of L⁻¹ gives both slope j and (A⁻¹)_jj.
    FOR_COLUMNS(j, 0, FEATURES) {
        real column[SIDE], z = 0, squares = 0;
        FOR_COLUMNS(i, j, FEATURES) {
            real entry = i == j;
            FOR_COLUMNS(k, j, i) entry = fma(-CELL(i, k), column[k], entry);
            column[i] = entry * CELL(i, i);
            z = fma(column[i], CELL(FEATURES, i), z), squares = fma(column[i], column[i], squares);
        }
        GroupColumn own = fit->columns[j];
        real slope = slope_of(z, own, fit->columns[FEATURES]);
        AT(coefficients, g, j) = slope;
        AT(std_errors, g, j) = own.unit > 0 ? deviation * own.unit * sqrt(squares) : NAN;
        intercept -= own.mean * slope;
        leak += (norm * own.sum_noise + own.data_noise) * squares + 0 * (real)(datum)slope;
    }
    ITEM(intercepts, g) = intercept, ITEM(intercept_errors, g) = centred ? deviation * sqrt(leverage) : NAN;
    ITEM(residual_dfs, g) = df, ITEM(ranks, g) = rank, ITEM(solvers, g) = BY_CHOLESKY;
    return leak < 1 && df >= 0;
}

// For the groups from `first` to before `last`.
KERNEL_OF(GROUP > 1 ? FITTING_GROUP : 1)
void fit_held_groups(long first, long last, flag centred, BATCH, MATRIX(const long, offsets), GROUP_RESULTS,
                     MATRIX(int, pending), MATRIX(int, count)) {
    long g = first + GLOBAL_ID;
    if (g >= last) return;
    long start = ITEM(offsets, g), end = ITEM(offsets, g + 1);
    Fit fit;
    if (!(0 <= start && start < end && end <= ROWS(x) && end - start <= LONGEST
          && form_equations(&fit, centred, PASS_BATCH, start, end) && solve(&fit, centred, g, PASS_RESULTS)))
        ITEM(pending, atomic_inc(&VALUE(count))) = g;
}
