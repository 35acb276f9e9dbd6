// The singular value decomposition of each member, which is not wide, by one-sided Jacobi rotations. Those make the
// columns of A·V orthogonal. U is then the Q of that product, so it is complete whatever the rank.
#include "batched/reflect.h"
#include "lapack/svd/jacobi.h"

INLINE void turn_columns(Block a, int p, int q, Turn turn) {
    #pragma unroll 4
    for (int i = 0; i < a.rows; i++) {
        number x = EL(a, i, p), y = EL(a, i, q);
        EL(a, i, p) = turned_first(turn, x, y), EL(a, i, q) = turned_second(turn, x, y);
    }
}

// One sweep. A crew shares out each round's pairs. Gives whether the work-item turned any.
INLINE truth sweep_pairs(const Crew *crew, Block g, Block v) {
    int side = g.cols + g.cols % 2;
    truth has_turned = 0;
    FOR_STEPS(round, side - 1) {
        FOR_OWN(k, g.cols % 2, side / 2) {
            int2 pair = pair_of_round(side, round, k);
            number first = 0, second = 0, product = 0;
            #pragma unroll 4
            for (int i = 0; i < g.rows; i++) {
                number x = EL(g, i, pair.x), y = EL(g, i, pair.y);
                first = fma(x, x, first), second = fma(y, y, second), product = fma(x, y, product);
            }
            // A column under ε² is dropped, as a reflector's tail is.
            Turn turn = turn_of(first, second, product, g.rows, square(square(EPSILON)));
            has_turned |= turn.sine != 0;
#if GROUP == 1
            if (!any(turn.sine != 0)) continue;
#endif
            turn_columns(g, pair.x, pair.y, turn), turn_columns(v, pair.x, pair.y, turn);
        }
        sync_crew();
    }
    return has_turned;
}

// `u` and `v` may have no rows.
CREW_KERNEL void svd_members(CREWS, MATRICES(const, a), MATRICES(, u), MATRIX(real, values), MATRICES(, v),
                             MATRIX(int, info)) {
    OPEN_CREW(own);
    Crew *crew = &own;
    int rows = a_members.rows, n = a_members.cols;
    // Columns are contiguous.
    Block room = turned(take_block(crew, max(n, (int)u_members.cols), rows)), g = part_of(room, 0, 0, rows, n);
    Block left = part_of(room, 0, 0, rows, u_members.cols), right = turned(take_block(crew, n, v_members.rows));
    Block lengths = take_block(crew, n, 1), diagonal = take_block(crew, n, 1);
    FOR_MEMBERS(own, a_members.count) {
        LOAD(g, a);
        FOR_OWN(j, 0, n)
            for (int i = 0; i < right.rows; i++) EL(right, i, j) = (real)(i == j);
        number largest = largest_in(crew, turned(g), lengths), unit = scale_block(crew, g, largest), code = 0;
        truth is_open = 0;
        bool is_sweeping = true;
        for (int sweep = 0; is_sweeping; sweep++) {
            is_open = sweep_pairs(crew, g, right);
            is_sweeping = for_any(crew, is_open) && sweep < MOST_JACOBI_SWEEPS;
        }
        FOR_OWN(j, 0, n) {
            EL(lengths, j, 0) = sqrt(column_product(g, j, j, 0));
            EL(diagonal, j, 0) = PICK(is_open, INFO_NOT_CONVERGED, 0);
        }
        sync_crew();
        for (int j = 0; j < n; j++) code = fmin(code, EL(diagonal, j, 0));
        sort_columns(crew, lengths, -1, part_of(g, 0, 0, u_members.rows, n), right);

        int reflectors = min(n, left.cols);
        factor_qr(crew, part_of(g, 0, 0, rows, max(reflectors, 1)), diagonal);
        form_q(crew, left, reflectors);
        FOR_OWN(j, 0, n) {
            EL(lengths, j, 0) *= unit;
            for (int i = 0; i < (j < reflectors ? rows : 0); i++)
                EL(left, i, j) = PICK(EL(diagonal, j, 0) < 0, -EL(left, i, j), EL(left, i, j));
        }
        sync_crew();
        STORE(left, u), STORE(right, v), STORE_TABLE(lengths, values);
        store_info(crew, largest, code, PASS(info));
    }
}
