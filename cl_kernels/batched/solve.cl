// Solves A·X = alpha·B in place for each member, from a triangle, from factors, or from A itself.
#include "batched/lu.cl"

/// What `a` holds: a triangle, a lower Cholesky factor, or the LU factors of A or of its transpose.
ENUM(Given) { GIVEN_LOWER, GIVEN_UPPER, GIVEN_CHOLESKY, GIVEN_LU, GIVEN_TRANSPOSED_LU };

// An upper triangle, and its right-hand sides, read backwards are a lower one and its sides.
INLINE Block upside_down(Block a) {
    Block flipped = {&EL(a, a.rows - 1, 0), a.rows, a.cols, -a.down, a.across};
    return flipped;
}
INLINE Block backwards(Block a) { return turned(upside_down(turned(upside_down(a)))); }

// A crew shares out the rows. A row is divided only at the end, so that a step needs one barrier. The pivots'
// `inverses` are found side by side.
INLINE void substitute(const Crew *crew, Block lower, bool is_unit, Block inverses, Block x) {
    FOR_OWN(i, 0, is_unit ? 0 : x.rows) EL(inverses, i, 0) = divisor_of(EL(lower, i, i)).inverse;
    sync_crew();
    FOR_STEPS(k, x.rows - 1) {
        for (int j = 0; j < x.cols; j++) {
            number known = EL(x, k, j);
            if (!is_unit) known = divided(known, divisor_with(EL(lower, k, k), EL(inverses, k, 0)));
            FOR_OWN(i, k + 1, x.rows) EL(x, i, j) = fma(-EL(lower, i, k), known, EL(x, i, j));
        }
        sync_crew();
    }
    FOR_OWN(i, 0, is_unit ? 0 : x.rows)
        for (int j = 0; j < x.cols; j++)
            EL(x, i, j) = divided(EL(x, i, j), divisor_with(EL(lower, i, i), EL(inverses, i, 0)));
    sync_crew();
}

// It takes `sides` columns of B at a time.
INLINE void solve_systems(Crew own, const bool factors, Given given, bool unit, int sides, real alpha,
                          MATRICES(const, a), MATRIX(const int, pivots), MATRICES(, b), MATRIX(int, info)) {
    Crew *crew = &own;
    int n = a_members.rows;
    Block f = take_block(crew, n, n), partners = take_block(crew, n, 1), inverses = take_block(crew, n, 1);
    Block room = take_block(crew, n, sides);
    bool is_transposed = given == GIVEN_TRANSPOSED_LU, is_plain_lu = given == GIVEN_LU;
    FOR_MEMBERS(own, a_members.count) {
        // A pivot that names no row moves nothing.
        FOR_SLOTS(partners, !factors && COLS(pivots) > 0 ? crew->members : 0) {
            int partner = AT(pivots, MEMBER_OF_SLOT, i);
            SLOT(partners) = 0 <= partner && partner < n ? partner : i;
        }
        LOAD(f, a);
        if (factors) store_info(crew, 0, factor_lu(crew, f, partners), PASS(info));

        FOR_STEPS(chunk, (b_members.cols + sides - 1) / sides) {
            long col = (long)chunk * sides;
            Block x = part_of(room, 0, 0, n, min((long)sides, b_members.cols - col));
            StackLayout columns = b_members;
            columns.offset += col * columns.col_stride;
            sync_crew();
            load_block(crew, x, b_all_data, columns);
            FOR_OWN(j, 0, alpha == 1 ? 0 : x.cols)
                for (int i = 0; i < n; i++) EL(x, i, j) = alpha == 0 ? 0 : alpha * EL(x, i, j);
            for (int k = 0; k < (is_plain_lu ? n : 0); k++) swap_rows(crew, x, k, EL(partners, k, 0));
            sync_crew();
            FOR_STEPS(pass, given == GIVEN_LOWER || given == GIVEN_UPPER ? 1 : 2) {
                bool is_upper = pass > 0 || given == GIVEN_UPPER;
                Block triangle = is_transposed || (is_upper && given == GIVEN_CHOLESKY) ? turned(f) : f;
                bool is_unit = is_upper ? unit || is_transposed : unit || is_plain_lu;
                if (is_upper) triangle = backwards(triangle);
                substitute(crew, triangle, is_unit, inverses, is_upper ? upside_down(x) : x);
            }
            for (int k = is_transposed ? n - 1 : -1; k >= 0; k--) swap_rows(crew, x, k, EL(partners, k, 0));
            sync_crew();
            store_band(crew, x, b_all_data, columns, INT_MIN);
        }
    }
}

CREW_KERNEL void substitute_members(CREWS, Given given, flag unit, int sides, real alpha, MATRICES(const, a),
                                    MATRIX(const int, pivots), MATRICES(, b)) {
    OPEN_CREW(crew);
    solve_systems(crew, false, given, unit, sides, alpha, PASS_STACK(a), PASS(pivots), PASS_STACK(b), 0, pivots_layout);
}

CREW_KERNEL void solve_members(CREWS, int sides, MATRICES(const, a), MATRICES(, b), MATRIX(int, info)) {
    OPEN_CREW(crew);
    solve_systems(crew, true, GIVEN_LU, false, sides, 1, PASS_STACK(a), PASS(info), PASS_STACK(b), PASS(info));
}
