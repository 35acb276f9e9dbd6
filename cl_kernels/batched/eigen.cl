// The eigenpairs of each member's lower triangle: Householder reduction, and then the implicit QL iteration.
#include "batched/reflect.h"

// Convergence is cubic, and an eigenvalue takes two or three.
#define MOST_SHIFTS 30

// Leaves reflector k in column k, from row k + 1 down. A crew shares out the rows.
INLINE void tridiagonalise(const Crew *crew, Block a, Block diagonal, Block couplings, Block y) {
    int n = a.rows;
    FOR_STEPS(k, n - 1) {
        number coupling = make_reflector(crew, part_of(a, 1, 0, n - 1, n), k);
        if (crew->rank == 0) EL(couplings, k, 0) = coupling;
        FOR_OWN(i, k + 1, n) EL(y, i, 0) = column_product(a, i, k, k + 1);
        sync_crew();
        number along = 0;
        for (int i = k + 1; i < n; i++) along = fma(EL(a, i, k), EL(y, i, 0), along);
        // The change is v·wᵀ + w·vᵀ for w = y - (vᵀy / 2)·v, which is v·yᵀ + (y - vᵀy·v)·vᵀ.
        FOR_OWN(i, k + 1, n) {
            number v = EL(a, i, k), rest = fma(-along, v, EL(y, i, 0));
            #pragma unroll 4
            for (int j = k + 1; j < n; j++) EL(a, i, j) = fma(-v, EL(y, j, 0), fma(-rest, EL(a, j, k), EL(a, i, j)));
        }
        sync_crew();
    }
    FOR_OWN(i, 0, n) EL(diagonal, i, 0) = EL(a, i, i);
    if (crew->rank == 0) EL(couplings, n - 1, 0) = 0;
    sync_crew();
}

// Whether a coupling is within the rounding of its neighbours on the diagonal, or of a matrix of unit size.
INLINE truth is_negligible(number coupling, number above, number below) {
    return fabs(coupling) <= EPSILON / 2 * fmax(fabs(above) + fabs(below), (number)1);
}

INLINE int least_lane(number x) {
    real least = lane_of(x, 0);
    for (int lane = 1; lane < LANES; lane++) least = fmin(least, lane_of(x, lane));
    return least;
}

// One QL step with Wilkinson's shift, on the first unreduced block from row `from` on. Gives that block's first row, or
// n - 1 if there is none. Rotation i, of rows i and i + 1, goes to `cosines` and `sines`; those outside the block
// change nothing.
INLINE number chase_bulge(Block diagonal, Block couplings, int from, Block cosines, Block sines) {
    int n = diagonal.rows;
    number top = n - 1, end = n - 1, split = n - 1, corner = 0, next = 0, first = 1, last = 0;
    number below = EL(diagonal, n - 1, 0), at_split = below;
    #pragma unroll 4
    for (int i = n - 2; i >= from; i--) {
        number own = EL(diagonal, i, 0), coupling = EL(couplings, i, 0);
        truth splits = is_negligible(coupling, own, below);
        top = PICK(splits, top, i), end = PICK(splits, end, split), last = PICK(splits, last, at_split);
        corner = PICK(splits, corner, own), next = PICK(splits, next, below), first = PICK(splits, first, coupling);
        split = PICK(splits, i, split), at_split = PICK(splits, own, at_split), below = own;
    }
    number gap = (next - corner) / 2;
    number shift = corner - first * first / (gap + copysign(sqrt(fma(gap, gap, first * first)), gap));
    number lead = last - shift, c = 1, s = 1, moved = 0;
    int lowest = least_lane(top);
    // Each rotation waits for the last, so it should not wait for its reads as well.
    number own = EL(diagonal, n - 1, 0), coupling = 0;
    number next_own = EL(diagonal, max(n - 2, 0), 0), next_coupling = EL(couplings, max(n - 2, 0), 0);
    real row = n - 2;
    for (int i = n - 2; i >= lowest; i--, row--) {
        number lower = own - moved, coupling_below = coupling;
        own = next_own, coupling = next_coupling;
        next_own = EL(diagonal, max(i - 1, 0), 0), next_coupling = EL(couplings, max(i - 1, 0), 0);
        truth within = top <= row && row < end;
        number bulge = s * coupling, kept = c * coupling;
        number squares = fma(bulge, bulge, lead * lead), inverse = rsqrt(squares);
        truth turns = within && squares > SMALLEST_NORMAL / EPSILON;
        number cosine = EL(cosines, i, 0) = PICK(turns, lead * inverse, 1);
        number sine = EL(sines, i, 0) = PICK(turns, bulge * inverse, 0);
        number mixed = fma(own - lower, sine, 2 * cosine * kept);
        number left = PICK(turns && row + 1 < end, squares * inverse, 0);
        EL(couplings, i + 1, 0) = PICK(within, left, PICK(top == row + 1, lead, coupling_below));
        moved = PICK(within, sine * mixed, 0);
        EL(diagonal, i + 1, 0) = lower + moved;
        lead = PICK(within, fma(cosine, mixed, -kept), lead), c = PICK(within, cosine, 1), s = PICK(within, sine, 1);
    }
    EL(diagonal, lowest, 0) -= moved;
    EL(couplings, lowest, 0) = PICK(top == (real)lowest, lead, EL(couplings, lowest, 0));
    return top;
}

INLINE void rotate_rows(const Crew *crew, Block z, int top, Block cosines, Block sines) {
    FOR_OWN(row, 0, z.rows) {
        number carried = EL(z, row, z.cols - 1);
        #pragma unroll 4
        for (int i = z.cols - 2; i >= top; i--) {
            number c = EL(cosines, i, 0), s = EL(sines, i, 0), own = EL(z, row, i);
            EL(z, row, i + 1) = fma(s, own, c * carried);
            carried = fma(c, own, -s * carried);
        }
        EL(z, row, top) = carried;
    }
}

// `vectors` may have no rows, and may be `a`.
CREW_KERNEL void syevd_members(CREWS, MATRICES(const, a), MATRIX(real, values), MATRICES(, vectors),
                               MATRIX(int, info)) {
    OPEN_CREW(own);
    Crew *crew = &own;
    int n = a_members.rows, wanted = vectors_members.rows;
    // The reflectors' product leaves the first row and column alone, so Z starts a column before A.
    Block room = take_block(crew, n, n + 1), work = part_of(room, 0, 1, n, n), z = part_of(room, 0, 0, wanted, n);
    Block diagonal = take_block(crew, n, 1), couplings = take_block(crew, n, 1);
    Block cosines = take_block(crew, n, 1), sines = take_block(crew, n, 1);
    FOR_MEMBERS(own, a_members.count) {
        LOAD(work, a);
        FOR_OWN(i, 0, n)
            for (int j = i + 1; j < n; j++) EL(work, i, j) = EL(work, j, i);
        sync_crew();
        number largest = largest_in(crew, work, diagonal), unit = scale_block(crew, work, largest);
        tridiagonalise(crew, work, diagonal, couplings, sines);
        int reflectors = max(wanted - 1, 0);
        form_q(crew, part_of(z, 1, 1, reflectors, reflectors), reflectors);
        FOR_OWN(i, 0, wanted) EL(z, i, 0) = EL(z, 0, i) = (real)(i == 0);

        // The last cosine's place tells the crew where the rotations end.
        int top = 0, shifts = 0;
        truth is_open = 0;
        do {
            if (crew->rank == 0) EL(cosines, n - 1, 0) = chase_bulge(diagonal, couplings, top, cosines, sines);
            sync_crew();
            top = least_lane(EL(cosines, n - 1, 0)), is_open = EL(cosines, n - 1, 0) < (real)(n - 1);
            rotate_rows(crew, z, top, cosines, sines);
        } while (for_any(crew, is_open) && ++shifts < MOST_SHIFTS * n);
        sort_columns(crew, diagonal, 1, z, part_of(z, 0, 0, 0, n));
        FOR_OWN(i, 0, n) EL(diagonal, i, 0) *= unit;
        sync_crew();
        STORE_TABLE(diagonal, values);
        STORE(z, vectors);
        store_info(crew, largest, PICK(is_open, INFO_NOT_CONVERGED, 0), PASS(info));
    }
}
