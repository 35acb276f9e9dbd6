// A regression for each group of rows, by one work-item each. Needs FEATURES, DATA_BITS, WIDE_BITS and CAREFUL.
//
// The quick build keeps everything in registers, tries Cholesky, and marks what it cannot settle. The careful build
// takes those groups: it scales the columns, sums in runs, falls back to an eigendecomposition, and works in global
// memory.
#include "models/groups/sums.h"
#include "models/groups/cholesky.h"
#if CAREFUL
#include "models/groups/spectral.h"
#endif

// Values of `ranks` and `solvers`, which src/models/regression/groups.rs documents.
#define NO_FIT (-1)
enum { UNSETTLED = -1, BY_CHOLESKY, BY_SPECTRUM };
/// The solvers that a group may use.
ENUM(Allowed) { ALLOWED_ANY, ALLOWED_CHOLESKY, ALLOWED_SPECTRAL };

/// Work-items in a GPU's group of `fit_groups`.
#define FITTING_GROUP 64

// Fills `slopes` in the frame's units and gives the rank, or NO_FIT.
INLINE int solve(Work *work, const Frame *frame, int allowed, long most, real slopes[FEATURES], int *solver) {
    int rank = allowed == ALLOWED_SPECTRAL ? NO_FIT : solve_by_cholesky(work, frame, most, slopes);
    *solver = BY_CHOLESKY;
#if CAREFUL
    if (rank == NO_FIT && allowed != ALLOWED_CHOLESKY) {
        rank = solve_by_spectrum(work, frame, most, slopes);
        *solver = BY_SPECTRUM;
    }
#endif
    return rank;
}

// With `all` unset, only the groups marked UNSETTLED are fitted. Row w of `scratch` is work-item w's.
KERNEL_OF(GROUP > 1 ? FITTING_GROUP : 1)
void fit_groups(flag all, flag centred, Allowed allowed, MATRIX(const datum, x), MATRIX(const datum, y),
                MATRIX(const long, offsets), MATRIX(real, scratch), MATRIX(datum, coefficients),
                MATRIX(datum, intercepts), MATRIX(int, ranks), MATRIX(int, solvers)) {
    Work work;
#if CAREFUL
    work.cells = &AT(scratch, GLOBAL_ID, 0);
    work.step = COL_STRIDE(scratch);
#endif
    for (long g = GLOBAL_ID; g < LENGTH(ranks); g += GLOBAL_COUNT) {
        if (!all && ITEM(solvers, g) != UNSETTLED) continue;
        long start = ITEM(offsets, g), end = ITEM(offsets, g + 1);
        Frame frame;
        real slopes[FEATURES];
        int rank = NO_FIT, solver = BY_CHOLESKY;
        if (0 <= start && start < end && end <= ROWS(x)
            && form_equations(&work, &frame, centred, PASS(x), PASS(y), start, end))
            rank = solve(&work, &frame, allowed, end - start - centred, slopes, &solver);

        real intercept = centred ? frame.mean[FEATURES] : 0;
        bool is_finite = true;
        FOR_COLUMNS(j, 0, FEATURES) {
            datum coefficient = rank == NO_FIT ? NAN : ldexp(slopes[j], frame.exponent[FEATURES] - frame.exponent[j]);
            if (centred && rank != NO_FIT) intercept -= frame.mean[j] * slopes[j];
            is_finite = is_finite && isfinite(coefficient);
            AT(coefficients, g, j) = coefficient;
        }
        ITEM(intercepts, g) = is_finite ? ldexp(intercept, frame.exponent[FEATURES]) : NAN;
        ITEM(ranks, g) = is_finite ? rank : NO_FIT;
        ITEM(solvers, g) = is_finite || CAREFUL ? solver : UNSETTLED;
    }
}
