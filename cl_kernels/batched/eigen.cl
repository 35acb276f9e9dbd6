// The eigenpairs of each member's lower triangle: Householder reduction, and then the implicit QL iteration.
#include "batched/reflect.h"

// Convergence is cubic, and an eigenvalue takes two or three.
#define MOST_SHIFTS 60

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
    sync_crew();
}

// A coupling this small is within the rounding of a matrix of unit size.
INLINE truth is_negligible(number coupling) { return fabs(coupling) <= EPSILON / 2; }

// One QL step with Wilkinson's shift, on the unreduced block that starts at row `top`. Rotation i, of rows i and i + 1,
// goes to `cosines` and `sines`; those outside the block change nothing.
INLINE void chase_bulge(Block diagonal, Block couplings, int top, Block cosines, Block sines) {
    int n = diagonal.rows;
    number end = n - 1, last = EL(diagonal, n - 1, 0);
    for (int i = n - 2; i >= top; i--) {
        truth splits = is_negligible(EL(couplings, i, 0));
        end = PICK(splits, i, end), last = PICK(splits, EL(diagonal, i, 0), last);
    }
    number corner = EL(diagonal, top, 0), first = EL(couplings, top, 0), gap = (EL(diagonal, top + 1, 0) - corner) / 2;
    number shift = corner - first * first / (gap + copysign(sqrt(fma(gap, gap, first * first)), gap));
    number lead = last - shift, c = 1, s = 1, moved = 0;
    for (int i = n - 2; i >= top; i--) {
        truth within = (real)i < end;
        number bulge = s * EL(couplings, i, 0), kept = c * EL(couplings, i, 0);
        number squares = fma(bulge, bulge, lead * lead), inverse = rsqrt(squares);
        truth turns = within && squares > SMALLEST_NORMAL / EPSILON;
        number cosine = EL(cosines, i, 0) = PICK(turns, lead * inverse, 1);
        number sine = EL(sines, i, 0) = PICK(turns, bulge * inverse, 0);
        number lower = EL(diagonal, i + 1, 0) - moved;
        number mixed = fma(EL(diagonal, i, 0) - lower, sine, 2 * cosine * kept);
        if (i + 2 < n) {
            number left = PICK(turns && (real)(i + 1) < end, squares * inverse, 0);
            EL(couplings, i + 1, 0) = PICK(within, left, EL(couplings, i + 1, 0));
        }
        moved = PICK(within, sine * mixed, 0);
        EL(diagonal, i + 1, 0) = lower + moved;
        lead = PICK(within, fma(cosine, mixed, -kept), lead), c = PICK(within, cosine, 1), s = PICK(within, sine, 1);
    }
    EL(diagonal, top, 0) -= moved;
    EL(couplings, top, 0) = PICK((real)top < end, lead, 0);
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
        number largest = largest_in(crew, work, diagonal), unit = scale_block(crew, work, largest), code = 0;
        tridiagonalise(crew, work, diagonal, couplings, sines);
        int reflectors = max(wanted - 1, 0);
        form_q(crew, part_of(z, 1, 1, reflectors, reflectors), reflectors);
        FOR_OWN(i, 0, wanted) EL(z, i, 0) = EL(z, 0, i) = (real)(i == 0);

        int top = 0, shifts = 0;
        do {
            truth is_open = crew->rank == 0 && n > 1 ? !is_negligible(EL(couplings, top, 0)) : (truth)0;
            bool is_shifted = for_any(crew, is_open) && shifts < MOST_SHIFTS;
            if (is_shifted && crew->rank == 0) chase_bulge(diagonal, couplings, top, cosines, sines);
            sync_crew();
            if (is_shifted) rotate_rows(crew, z, top, cosines, sines);
            else code = PICK(is_open, INFO_NOT_CONVERGED, code);
            shifts = is_shifted ? shifts + 1 : 0, top += !is_shifted;
        } while (top + 1 < n);
        sync_crew();
        sort_columns(crew, diagonal, 1, z, part_of(z, 0, 0, 0, n));
        FOR_OWN(i, 0, n) EL(diagonal, i, 0) *= unit;
        sync_crew();
        STORE_TABLE(diagonal, values);
        STORE(z, vectors);
        store_info(crew, largest, code, PASS(info));
    }
}
