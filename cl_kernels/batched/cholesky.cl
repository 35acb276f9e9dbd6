// The Cholesky factor of each member's lower triangle, a column at a time. A crew shares out the rows.
#include "batched/block.h"

// `factor` may be `a`. Its other triangle is written only if it is to be `cleared`.
CREW_KERNEL void potrf_members(CREWS, flag cleared, MATRICES(const, a), MATRICES(, factor), MATRIX(int, info)) {
    OPEN_CREW(own);
    Crew *crew = &own;
    int n = a_members.rows;
    Block l = take_block(crew, n, n), rests = take_block(crew, n, 1);
    FOR_MEMBERS(own, a_members.count) {
        LOAD(l, a);
        number failure = 0;
        FOR_STEPS(j, n) {
            FOR_OWN(i, j, n) {
                number rest = EL(l, i, j);
                for (int k = 0; k < j; k++) rest = fma(-EL(l, i, k), EL(l, j, k), rest);
                EL(rests, i, 0) = rest;
            }
            sync_crew();
            number root = sqrt(EL(rests, j, 0));
            Divisor divisor = {1, root, 1 / root};
            failure = PICK(failure == 0 && !(root > 0 && root <= LARGEST), j + 1, failure);
            FOR_OWN(i, j + 1, n) EL(l, i, j) = divided(EL(rests, i, 0), divisor), EL(l, j, i) = 0;
            if (crew->rank == 0) EL(l, j, j) = root;
            sync_crew();
        }
        store_band(crew, l, factor_all_data, factor_members, cleared ? INT_MIN : 0);
        store_info(crew, 0, failure, PASS(info));
    }
}
