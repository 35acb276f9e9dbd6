// Minimises ½·θᵀ·H·θ - bᵀ·θ + λ·Σ (a_j·|θ_j| + ½·c_j·θ_j²) for each of a list of λ, by an active-set method. A group
// takes one problem.
//
// Coordinate descent crawls on correlated features. Here the worst violator of the optimality conditions joins the
// active set, and a Newton step with an exact line search follows, which stops where a coordinate reaches zero and
// drops it. The inverse of the active block is kept up by changes of rank one. It only steers: every gradient comes
// from H itself, so the inverse's errors cost steps and never accuracy, and it is rebuilt when they have cost as much
// as that does.
#include "include/group.h"
#include "include/stack.h"

/// The columns of a problem's vectors. The host writes the first four: b, a, c, and θ's start.
enum { SIDE_COLUMN, ABSOLUTE_COLUMN, SQUARE_COLUMN, SOLUTION_COLUMN, SLOPE_COLUMN, GIVEN_COLUMN, STEERED_COLUMN,
       PRODUCT_COLUMN, VECTOR_COLUMNS };

/// Where a problem stands between launches. It starts as zeros.
typedef struct {
    /// The λ in hand, and the steps that it has had. One that has had too many is left in hand.
    int penalty, steps, is_stuck;
    /// The steps of all of them.
    int total;
    /// The coordinates in the list, and how many of those the inverse covers.
    int active, covered;
    /// The steps since it was built that have changed neither.
    int polished;
} Standing;

// Keeps the inverse finite where the active block is singular. The step along that direction then ends at a zero.
#define RIDGE (REAL_BITS == 64 ? 1e-12f : 1e-5f)

// `out` is the sum of `count` columns times `factors`. The columns are those on a `list`, or if it is null the first.
INLINE void combine(__global real *out, int rows, const __global real *columns, long pitch, const __global int *list,
                    const __global real *factors, int count) {
#if GROUP == 1
    for (int i = 0; i < rows; i++) out[i] = 0;
    for (int k = 0; k < count; k++) {
        const __global real *column = columns + (list ? list[k] : k) * pitch;
        real factor = factors[k];
        int i = 0;
        for (; i + 8 <= rows; i += 8)
            vstore8(fma(vload8(0, column + i), (real8)factor, vload8(0, out + i)), 0, out + i);
        for (; i < rows; i++) out[i] = fma(column[i], factor, out[i]);
    }
#else
    FOR_SHARE(i, 0, rows) {
        real sum = 0;
        #pragma unroll 16
        for (int k = 0; k < count; k++) sum = fma(columns[(list ? list[k] : k) * pitch + i], factors[k], sum);
        out[i] = sum;
    }
#endif
    sync_global();
}

// Adds gain·u·uᵀ to the leading block of that `side`.
INLINE void add_outer(__global real *inverse, long pitch, const __global real *u, real gain, int side) {
#if GROUP == 1
    for (int k = 0; k < side; k++) {
        __global real *column = inverse + k * pitch;
        real factor = gain * u[k];
        int i = 0;
        for (; i + 8 <= side; i += 8)
            vstore8(fma(vload8(0, u + i), (real8)factor, vload8(0, column + i)), 0, column + i);
        for (; i < side; i++) column[i] = fma(u[i], factor, column[i]);
    }
#else
    FOR_SHARE(i, 0, side)
        for (int first = 0; first < side; first += 8) {
            real sums[8];
            #pragma unroll
            for (int e = 0; e < 8; e++)
                sums[e] = fma(gain * u[i], u[min(first + e, side - 1)], inverse[min(first + e, side - 1) * pitch + i]);
            #pragma unroll
            for (int e = 0; e < 8; e++)
                if (first + e < side) inverse[(first + e) * pitch + i] = sums[e];
        }
#endif
    sync_global();
}

// A value and a place. Of equal values, the earlier place wins.
INLINE real2 better(real2 a, real2 b) { return a.x > b.x || (a.x == b.x && a.y < b.y) ? a : b; }
INLINE real2 both_added(real2 a, real2 b) { return a + b; }
DEFINE_GROUP_FOLD(group_best, real2, better)
DEFINE_GROUP_FOLD(group_both_sums, real2, both_added)

// `slopes` is minus the gradient of the smooth part. The rest of the vectors go by the places on the list.
typedef struct {
    const __global real *h, *b, *a, *c;
    __global real *theta, *slopes, *given, *steered, *product, *inverse;
    __global int *list;
    int n;
    bool is_positive;
    real lambda;
} Problem;

INLINE real curvature_of(Problem p, int j) { return p.h[(long)j * p.n + j] + p.lambda * p.c[j]; }

// Whether coordinate j must keep its sign, or stop at zero.
INLINE bool is_bound(Problem p, int j) {
    return p.a[j] > 0 ? p.lambda > 0 || p.is_positive : p.c[j] > 0 && p.is_positive;
}

// The way and the rate that the objective falls in as coordinate j moves, or 0.
INLINE real pull_of(Problem p, int j) {
    real slope = p.slopes[j], bound = p.lambda * p.a[j];
    if (p.theta[j] != 0) return slope - copysign(bound, p.theta[j]);
    return slope > bound ? slope - bound : slope < -bound && !(p.is_positive && is_bound(p, j)) ? slope + bound : 0;
}

// Renews the slopes, unless they are `fresh`. Gives the worst active and inactive pulls, in units of their tolerance.
INLINE real4 measure_pulls(Problem p, int active, bool fresh, real tolerance, __local real2 *scratch) {
    real2 size = 0, inside = 0, outside = 0;
    FOR_SHARE(k, 0, active)
        p.given[k] = p.theta[p.list[k]], size.x += fabs(p.given[k]) * sqrt(curvature_of(p, p.list[k]));
    sync_global();
    real allowed = tolerance + 16 * EPSILON * group_both_sums(size, scratch).x;
    combine(p.product, fresh ? 0 : p.n, p.h, p.n, p.list, p.given, active);
    FOR_SHARE(j, 0, p.n) {
        if (!fresh) p.slopes[j] = p.b[j] - p.product[j] - p.lambda * p.c[j] * p.theta[j];
        real2 own = (real2)(curvature_of(p, j) > 0 ? fabs(pull_of(p, j)) / (allowed * sqrt(curvature_of(p, j))) : 0, j);
        if (p.theta[j] != 0) inside = better(inside, own);
        else outside = better(outside, own);
    }
    sync_global();
    inside = group_best(inside, scratch), outside = group_best(outside, scratch);
    return (real4)(inside.x, inside.y, outside.x, outside.y);
}

// Takes the place `gone` off the list and out of the inverse, by moving the last into it.
INLINE void close_up(Problem p, int gone, int last) {
    FOR_SHARE(k, 0, gone < 0 ? 0 : last) {
        real entry = p.inverse[(long)last * p.n + (k == gone ? last : k)];
        if (gone < last) p.inverse[(long)gone * p.n + k] = p.inverse[(long)k * p.n + gone] = entry;
    }
    if (gone >= 0 && LOCAL_ID == 0) p.theta[p.list[gone]] = 0, p.list[gone] = p.list[last];
    sync_global();
}

// One step of whichever kind is due, with the same barriers for each. Gives whether the slopes still hold.
INLINE bool take_step(Problem p, Standing *now, real4 pulls, __local real2 *scratch) {
    int active = now->active, covered = now->covered, joining = pulls.w;
    bool covers = covered < active, moves = !covers && pulls.x > 1, joins = !covers && !moves && pulls.z > 1;
    int next = covers ? p.list[covered] : 0, count = covers || moves ? covered : 0;
    FOR_SHARE(k, 0, count) p.given[k] = covers ? p.h[(long)next * p.n + p.list[k]] : pull_of(p, p.list[k]);
    sync_global();
    combine(p.steered, count, p.inverse, p.n, 0, p.given, count);
    combine(p.product, moves ? p.n : 0, p.h, p.n, p.list, p.steered, count);

    real2 sums = 0, nearest = (real2)(-INFINITY, -1);
    FOR_SHARE(k, 0, count) {
        int j = p.list[k];
        real u = p.steered[k];
        sums += (real2)(p.given[k] * u, moves ? u * (p.product[j] + p.lambda * p.c[j] * u) : 0);
        if (moves && is_bound(p, j) && (p.theta[j] > 0 ? u < 0 : u > 0))
            nearest = better(nearest, (real2)(p.theta[j] / u, k));
    }
    sums = group_both_sums(sums, scratch), nearest = group_best(nearest, scratch);
    bool descends = moves && sums.x > 0;
    real length = sums.y > 0 ? sums.x / sums.y : nearest.y < 0 ? 1 : INFINITY;
    int gone = descends && nearest.y >= 0 && -nearest.x <= length * (1 + 4 * EPSILON) ? (int)nearest.y : -1;
    real own = curvature_of(p, next);
    real pivot = gone >= 0 ? -p.inverse[(long)gone * p.n + gone] : fmax(own - sums.x, 0 * own) + RIDGE * own;
    sync_global();
    FOR_SHARE(k, 0, descends ? count : 0) {
        real before = p.theta[p.list[k]], after = fma(gone >= 0 ? -nearest.x : length, p.steered[k], before);
        // Rounding must neither zero one that stays on the list, nor take it past zero.
        bool crosses = after == 0 || (is_bound(p, p.list[k]) && (after > 0) != (before > 0));
        p.theta[p.list[k]] = crosses ? before * EPSILON : after;
        if (gone >= 0) p.steered[k] = p.inverse[(long)gone * p.n + k];
    }
    if (joins && LOCAL_ID == 0)
        p.theta[joining] = pull_of(p, joining) / curvature_of(p, joining), p.list[active] = joining;
    sync_global();
    add_outer(p.inverse, p.n, p.steered, 1 / pivot, covers || gone >= 0 ? count : 0);
    FOR_SHARE(k, 0, covers ? covered + 1 : 0)
        p.inverse[(long)covered * p.n + k] = p.inverse[(long)k * p.n + covered] =
            (k == covered ? 1 : -p.steered[k]) / pivot;
    close_up(p, gone, active - 1);

    now->active += joins - (gone >= 0), now->covered += covers - (gone >= 0), now->polished += moves && gone < 0;
    if (moves && (!descends || now->polished > 3 * active + 16)) now->covered = now->polished = 0;
    now->steps += moves || joins, now->total += moves || joins;
    return !descends && !joins;
}

// Problem k has the matrix k / `sharing`, and its solutions follow each other in the columns of `path`. A launch ends
// after about `budget` multiplications, and the next goes on from there.
KERNEL void follow_paths(int sharing, flag is_positive, real tolerance, real budget, MATRICES(const, hessians),
                         MATRIX(const real, penalties), MATRIX(real, vectors), MATRIX(int, lists),
                         MATRIX(real, inverses), MATRIX(int, standings), MATRIX(real, path)) {
    __local real2 scratch[GROUP];
    int n = ROWS(vectors);
    __global real *own = &AT(vectors, 0, GROUP_ID * VECTOR_COLUMNS);
    Problem p = {&MEMBER(hessians, GROUP_ID / sharing, 0, 0), own + SIDE_COLUMN * n, own + ABSOLUTE_COLUMN * n,
                 own + SQUARE_COLUMN * n,
                 own + SOLUTION_COLUMN * n, own + SLOPE_COLUMN * n, own + GIVEN_COLUMN * n, own + STEERED_COLUMN * n,
                 own + PRODUCT_COLUMN * n, &AT(inverses, 0, GROUP_ID * n), &AT(lists, 0, GROUP_ID), n, is_positive, 0};
    Standing now = RECORD(Standing, standings, GROUP_ID);
    bool is_new = now.total == 0 && now.penalty == 0 && now.active == 0, fresh = false;
    for (int j = 0; j < (is_new ? n : 0); j++) {
        if (p.theta[j] != 0 && LOCAL_ID == 0) p.list[now.active] = j;
        now.active += p.theta[j] != 0;
    }
    sync_global();
    do {
        bool is_open = now.penalty < LENGTH(penalties) && !now.is_stuck, is_covered = now.covered == now.active;
        p.lambda = ITEM(penalties, min((long)now.penalty, LENGTH(penalties) - 1));
        real4 pulls = measure_pulls(p, now.active, fresh, tolerance, scratch);
        bool is_solved = is_open && !(pulls.x > 1 || pulls.z > 1);
        FOR_SHARE(j, 0, is_solved ? n : 0) AT(path, j, GROUP_ID * LENGTH(penalties) + now.penalty) = p.theta[j];
        fresh = take_step(p, &now, is_open ? pulls : (real4)0, scratch) && !is_solved;
        if (is_solved) now.penalty++, now.steps = 0;
        now.is_stuck = now.steps > 100 * n + 1000;
        budget -= (is_covered ? 2 : 1) * ((real)n + now.active) * (now.active + 16);
    } while (budget > 0 && now.penalty < LENGTH(penalties) && !now.is_stuck);
    if (LOCAL_ID == 0) RECORD(Standing, standings, GROUP_ID) = now;
}
