// Jacobi's method, for a symmetric matrix that fits in local memory. Each round rotates disjoint pairs of rows, as a
// round-robin tournament pairs its players. Every group diagonalises the matrix for itself, at unit size, and keeps
// JACOBI_ROWS rows of the eigenvectors.
#include "include/group.h"
#include "lapack/info.h"
#include "lapack/number.h"

/// The most rows of a matrix for Jacobi's method. At twice as many it is slower than `syevd`'s launches.
#define JACOBI_SIDE 32
/// The rows of the eigenvectors that one group keeps.
#define JACOBI_ROWS 8
// Convergence is quadratic and takes about eight.
#define MOST_SWEEPS 40

INLINE int in_triangle(int i, int j) { return max(i, j) * (max(i, j) + 1) / 2 + min(i, j); }

// Rows p and q turn by the angle whose sine is s. With h the tangent of half of it, a small turn is a small correction.
typedef struct { int p, q; real s, h, t; } Rotation;

INLINE real2 turned(Rotation r, real x, real y) {
    return (real2)(fma(-r.s, fma(r.h, x, y), x), fma(r.s, fma(-r.h, y, x), y));
}

// The rotation that clears the coupling of the round's pair `k`, unless that is within `negligible`.
INLINE Rotation rotation_of(const __local real *a, int side, int round, int k, real negligible) {
    int p = round + k, q = round - k;
    Rotation r = {k == 0 ? side - 1 : p < side - 1 ? p : p - (side - 1), q < 0 ? q + side - 1 : q, 0, 0, 0};
    real coupling = 2 * a[in_triangle(r.p, r.q)], gap = a[in_triangle(r.q, r.q)] - a[in_triangle(r.p, r.p)];
    if (!(fabs(coupling) > negligible)) return r;
    // From the cosine and the sine of twice the angle, since a division takes longer than an inverse root.
    real inverse = rsqrt(fma(gap, gap, square(coupling))), squared_cosine = fma(fabs(gap), inverse, (real)1) / 2;
    real secant = rsqrt(squared_cosine);
    r.s = (gap < 0 ? -coupling : coupling) * inverse / 2 * secant;
    r.t = r.s * secant, r.h = r.t / (1 + secant);
    return r;
}

// Applies rotations `left` and `right` to the four entries where their rows and columns cross.
INLINE void rotate_block(__local real *a, Rotation left, Rotation right) {
    int pp = in_triangle(left.p, right.p), pq = in_triangle(left.p, right.q);
    int qp = in_triangle(left.q, right.p), qq = in_triangle(left.q, right.q);
    if (left.p == right.p) {
        real change = left.t * a[pq];
        a[pp] -= change, a[qq] += change;
        if (left.t != 0) a[pq] = 0;
        return;
    }
    real2 first = turned(left, a[pp], a[qp]), second = turned(left, a[pq], a[qq]);
    real2 top = turned(right, first.x, second.x), bottom = turned(right, first.y, second.y);
    a[pp] = top.x, a[pq] = top.y, a[qp] = bottom.x, a[qq] = bottom.y;
}

// Reads the lower triangle of `matrix`, and writes its eigenvalues, ascending, and its eigenvectors. Those and `info`
// may be empty.
KERNEL void jacobi(MATRIX(const real, matrix), MATRIX(real, values), MATRIX(real, vectors), MATRIX(int, info)) {
    __local real a[JACOBI_SIDE * (JACOBI_SIDE + 1) / 2], own[JACOBI_SIDE][JACOBI_ROWS], scratch[GROUP];
    __local Rotation rotations[JACOBI_SIDE / 2];
    // An odd number of rows gets one more, which is never coupled to the others.
    int n = ROWS(matrix), side = n + n % 2, pairs = side / 2, top = GROUP_ID * JACOBI_ROWS;
    real largest = 0;
    for (int e = LOCAL_ID; e < side * side; e += GROUP) {
        int i = e % side, j = e / side;
        real entry = j <= i && i < n ? AT(matrix, i, j) : 0;
        if (j <= i) a[in_triangle(i, j)] = entry;
        largest = fmax(largest, size_of(entry));
    }
    FOR_SHARE(e, 0, side * JACOBI_ROWS)
        own[e / JACOBI_ROWS][e % JACOBI_ROWS] = top + e % JACOBI_ROWS == e / JACOBI_ROWS;
    largest = group_max(largest, scratch);
    real scale = unit_scale(largest), negligible = EPSILON / 8 * (largest * scale), turns = 1;
    FOR_SHARE(e, 0, side * (side + 1) / 2) a[e] = isfinite(largest) ? a[e] * scale : 0;
    if (GLOBAL_ID == 0 && LENGTH(info) > 0) VALUE(info) = isfinite(largest) ? 0 : INFO_NOT_FINITE;
    sync_local();

    // Each pair meets those up to half of the way round from it, which covers the triangle of blocks once.
    int col = LOCAL_ID % (JACOBI_SIDE / 2);
    for (int sweep = 0; sweep < MOST_SWEEPS && turns > 0; sweep++) {
        turns = 0;
        for (int round = 0; round < side - 1; round++) {
            if (LOCAL_ID < pairs) {
                rotations[LOCAL_ID] = rotation_of(a, side, round, LOCAL_ID, negligible);
                turns += rotations[LOCAL_ID].t != 0;
            }
            sync_local();
            for (int gap = LOCAL_ID / (JACOBI_SIDE / 2); gap <= pairs / 2; gap += GROUP / (JACOBI_SIDE / 2)) {
                int row = col + gap < pairs ? col + gap : col + gap - pairs;
                if (col < (2 * gap == pairs ? gap : pairs)) rotate_block(a, rotations[row], rotations[col]);
            }
            if (LOCAL_ID / JACOBI_ROWS < pairs) {
                Rotation r = rotations[LOCAL_ID / JACOBI_ROWS];
                int i = LOCAL_ID % JACOBI_ROWS;
                real2 both = turned(r, own[r.p][i], own[r.q][i]);
                own[r.p][i] = both.x, own[r.q][i] = both.y;
            }
            sync_local();
        }
        turns = group_sum(turns, scratch);
    }

    for (int j = LOCAL_ID; j < n; j += GROUP) {
        real value = a[in_triangle(j, j)];
        int place = 0;
        for (int other = 0; other < n; other++) {
            real rival = a[in_triangle(other, other)];
            place += rival < value || (other < j && rival == value);
        }
        if (GROUP_ID == 0) ITEM(values, place) = isfinite(largest) ? value / scale : NAN;
        for (int i = 0; i < min(JACOBI_ROWS, (int)ROWS(vectors) - top); i++) AT(vectors, top + i, place) = own[j][i];
    }
}
