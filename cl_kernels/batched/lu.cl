// The LU factors of each member, with partial pivoting.
#include "batched/block.h"

// Gives the `info` of a square matrix, in which NaN or infinity always reaches a pivot. A crew shares out the rows, and
// each of them finds the pivot for itself.
INLINE number factor_lu(const Crew *crew, Block a, Block partners) {
    number code = 0;
    FOR_STEPS(k, min(a.rows, a.cols)) {
        number pivot = EL(a, k, k), partner = k;
        #pragma unroll 4
        for (int i = k + 1; i < a.rows; i++) {
            truth is_larger = fabs(EL(a, i, k)) > fabs(pivot);
            partner = PICK(is_larger, i, partner), pivot = PICK(is_larger, EL(a, i, k), pivot);
        }
        code = PICK(fabs(pivot) <= LARGEST, PICK(code == 0 && pivot == 0, INFO_SINGULAR - k, code), INFO_NOT_FINITE);
        if (crew->rank == 0) EL(partners, k, 0) = partner;
        sync_crew();
        swap_rows(crew, a, k, partner);
        sync_crew();
        Divisor divisor = divisor_of(PICK(pivot == 0, 1, pivot));
        FOR_OWN(i, k + 1, a.rows) {
            number multiplier = EL(a, i, k) = divided(EL(a, i, k), divisor);
            subtract_multiple(part_of(a, i, k + 1, 1, a.cols - k - 1), multiplier, part_of(a, k, k + 1, 1, 0));
        }
        sync_crew();
    }
    return code;
}

CREW_KERNEL void getrf_members(CREWS, MATRICES(, a), MATRIX(int, pivots), MATRIX(int, info)) {
    OPEN_CREW(own);
    Crew *crew = &own;
    Block lu = take_block(crew, a_members.rows, a_members.cols), sizes = take_block(crew, lu.rows, 1);
    Block partners = take_block(crew, COLS(pivots), 1);
    FOR_MEMBERS(own, a_members.count) {
        LOAD(lu, a);
        number code = factor_lu(crew, lu, partners);
        store_info(crew, largest_in(crew, lu, sizes), code, PASS(info));
        STORE(lu, a);
        FOR_SLOTS(partners, crew->present) AT(pivots, crew->first + m, i) = SLOT(partners);
    }
}
