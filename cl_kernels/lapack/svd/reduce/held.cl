// The last steps of the reduction to bidiagonal form on a GPU, in one group that holds the rest of the matrix in
// registers.
#include "include/group.h"
#include "include/square.h"
#include "lapack/svd/reduce/step.h"

/// The side of the block that one group reduces to bidiagonal form.
#define BIDIAGONAL_REST 64
#define HELD (BIDIAGONAL_REST / SQUARE)

// The line to clear, every line's element at its head, their tails' products with its own, and the reflector's v and y.
typedef struct {
    real x[BIDIAGONAL_REST], firsts[BIDIAGONAL_REST], sums[SQUARE][BIDIAGONAL_REST + 1];
    real v[BIDIAGONAL_REST], y[BIDIAGONAL_REST];
} Shown;

// A line is a column, or a row if the reflector `is_right`. The work-item holds HELD places of HELD lines.
#define LINE(l) (is_right ? HELD_ROW(l) : HELD_COL(l))
#define PLACE(p) (is_right ? HELD_COL(p) : HELD_ROW(p))
#define ELEMENT(l, p) held[is_right ? p : l][is_right ? l : p]
#define FOR_HELD(l, p) \
    _Pragma("unroll") for (int l = 0; l < HELD; l++) _Pragma("unroll") for (int p = 0; p < HELD; p++)

// Clears line k past its head, which is on the diagonal or just right of it. The held block starts at row `first`.
INLINE void clear_line(real held[HELD][HELD], __local Shown *shown, const bool is_right, long first, int k,
                       MATRIX(real, reflectors), MATRIX(real, couplings)) {
    int head = k + is_right, rest = ROWS(reflectors) - first, own = LOCAL_ID;
    FOR_HELD(l, p) {
        if (LINE(l) == k) shown->x[PLACE(p)] = ELEMENT(l, p);
        if (PLACE(p) == head) shown->firsts[LINE(l)] = ELEMENT(l, p);
    }
    sync_local();
    real tails[HELD] = {0};
    FOR_HELD(l, p) tails[l] = fma(ELEMENT(l, p), PLACE(p) > head ? shown->x[PLACE(p)] : 0, tails[l]);
    #pragma unroll
    for (int l = 0; l < HELD; l++) shown->sums[PLACE(0)][LINE(l)] = tails[l];
    sync_local();
    if (own < BIDIAGONAL_REST) {
        real x = shown->firsts[k], tail = group_sum_of_16(&shown->sums[0][own], BIDIAGONAL_REST + 1);
        Reflection r = reflection_of(x, group_sum_of_16(&shown->sums[0][k], BIDIAGONAL_REST + 1));
        real v = shown->v[own] = own < head ? 0 : own == head ? reflector_head(r, x) : shown->x[own] * r.scale;
        shown->y[own] = own > k ? along_reflector(r, x, shown->firsts[own], tail) : 0;
        if (head <= own && own < rest) AT(reflectors, first + own, first + head) = v;
        if (own == head && own < rest) ITEM(couplings, 2 * first + k + head) = r.coupling;
    }
    sync_local();
    FOR_HELD(l, p) ELEMENT(l, p) = fma(-shown->v[PLACE(p)], shown->y[LINE(l)], ELEMENT(l, p));
}

KERNEL void bidiagonalise_rest(BIDIAGONALISATION) {
    __local Shown shown;
    long first = step / 2, n = ROWS(work);
    real held[HELD][HELD];
    FOR_HELD(c, r) {
        long i = first + HELD_ROW(r), j = first + HELD_COL(c);
        held[c][r] = i >= n || j >= n ? 0
            : paid(AT(work, i, j), (real2)(OWED_U(first)[i], Z[i]), (real2)(Y[j], OWED_V(first)[j]));
    }
    int k = 0;
    do {
        clear_line(held, &shown, false, first, k, PASS(left), PASS(couplings));
        clear_line(held, &shown, true, first, k, PASS(right), PASS(couplings));
    } while (++k < n - first);
}
