// Solves A·X = B for each member on a GPU, with the same pivots and arithmetic as `solve_members`. A work-item holds
// one row of A in registers. Rows never move: each remembers its place. Needs SIDE, a power of two, up to which A is
// padded with the identity.
#include "include/stack.h"
#include "lapack/info.h"
#include "lapack/number.h"

/// The work-items of a group that holds members' rows.
#define HELD_ROWS 128
#define MEMBERS (HELD_ROWS / SIDE)

// What a member's work-items show each other. The gap keeps members out of each other's banks.
typedef struct { real column[SIDE], row[SIDE], gap[4]; } __attribute__((aligned(16))) Shown;

typedef struct { real at[SIDE], pivot; int place; } Row;

// Gives the `info` of the first n columns.
INLINE int factor_rows(Row *own, __local Shown *shown, int n) {
    int code = 0;
    #pragma unroll
    for (int k = 0; k < SIDE; k++) {
        shown->column[own->place] = own->at[k];
        sync_local();
        real pivot = shown->column[k];
        int partner = k;
        #pragma unroll
        for (int i = k + 1; i < SIDE; i++) {
            real candidate = shown->column[i];
            if (fabs(candidate) > fabs(pivot)) pivot = candidate, partner = i;
        }
        if (k < n) code = !isfinite(pivot) ? INFO_NOT_FINITE : code == 0 && pivot == 0 ? INFO_SINGULAR - k : code;
        own->place = own->place == partner ? k : own->place == k ? partner : own->place;
        if (own->place == k) {
            own->pivot = pivot;
            #pragma unroll
            for (int j = k + 1; j < SIDE; j++) shown->row[j] = own->at[j];
        }
        Divisor divisor = divisor_of(pivot == 0 ? 1 : pivot);
        sync_local();
        if (own->place > k) {
            own->at[k] = divided(own->at[k], divisor);
            #pragma unroll
            for (int j = k + 1; j < SIDE; j++) own->at[j] = fma(-own->at[k], shown->row[j], own->at[j]);
        }
    }
    return code;
}

// From the element of a right-hand side in the work-item's first row, gives that of the solution at its place.
INLINE real substitute_row(const Row *own, __local Shown *shown, real x) {
    #pragma unroll
    for (int k = 0; k < SIDE - 1; k++) {
        if (own->place == k) shown->column[k] = x;
        sync_local();
        if (own->place > k) x = fma(-own->at[k], shown->column[k], x);
    }
    Divisor divisor = divisor_of(own->pivot);
    #pragma unroll
    for (int k = SIDE - 1; k > 0; k--) {
        if (own->place == k) shown->row[k] = divided(x, divisor);
        sync_local();
        if (own->place < k) x = fma(-own->at[k], shown->row[k], x);
    }
    return divided(x, divisor);
}

KERNEL_OF(HELD_ROWS) void solve_held_members(MATRICES(const, a), MATRICES(, b), MATRIX(int, info)) {
    __local Shown shown[MEMBERS];
    int n = a_members.rows, crew = LOCAL_ID / SIDE, i = LOCAL_ID % SIDE;
    long member = GROUP_ID * MEMBERS + crew;
    bool is_live = member < a_members.count && i < n;
    Row own = {{0}, 1, i};
    const __global real *row = &MEMBER(a, is_live ? member : 0, is_live ? i : 0, 0);
    #pragma unroll
    for (int j = 0; j < SIDE; j++) own.at[j] = is_live && j < n ? row[j * a_members.col_stride] : i == j;
    int code = factor_rows(&own, shown + crew, n);
    if (is_live && i == 0) ITEM(info, member) = code;
    int col = 0;
    do {
        real side = is_live ? MEMBER(b, member, i, col) : 0;
        sync_global();
        real x = substitute_row(&own, shown + crew, side);
        if (is_live) MEMBER(b, member, own.place, col) = x;
    } while (++col < b_members.cols);
}
