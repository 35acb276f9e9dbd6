// Householder QR in a member's workspace. A crew shares out the columns.
#include "batched/block.h"
#include "lapack/householder.h"

// The product of columns j and k from row `from` on.
INLINE number column_product(Block a, int j, int k, int from) {
    number even = 0, odd = 0;
    int i = from;
    for (; i + 1 < a.rows; i += 2)
        even = fma(EL(a, i, j), EL(a, i, k), even), odd = fma(EL(a, i + 1, j), EL(a, i + 1, k), odd);
    return (i < a.rows ? fma(EL(a, i, j), EL(a, i, k), even) : even) + odd;
}

// Applies the reflector in column k to the later columns.
INLINE void reflect_later(const Crew *crew, Block a, int k) {
    FOR_OWN(j, k + 1, a.cols) {
        Block column = turned(part_of(a, k, j, a.rows - k, 1));
        subtract_multiple(column, column_product(a, j, k, k), turned(part_of(a, k, k, 0, 1)));
    }
    sync_crew();
}

// Replaces column k, from the diagonal down, by the reflector that clears it, and gives what that leaves.
INLINE number make_reflector(const Crew *crew, Block a, int k) {
    number head = EL(a, k, k);
    Reflection r = reflection_of(head, column_product(a, k, k, k + 1));
    sync_crew();
    FOR_OWN(i, k, a.rows) EL(a, i, k) = i == k ? reflector_head(r, head) : EL(a, i, k) * r.scale;
    sync_crew();
    return r.coupling;
}

// Leaves reflectors from the diagonal down, R above it, and R's `diagonal` apart.
INLINE void factor_qr(const Crew *crew, Block a, Block diagonal) {
    FOR_STEPS(k, min(a.rows, a.cols)) {
        number coupling = make_reflector(crew, a, k);
        if (crew->rank == 0) EL(diagonal, k, 0) = coupling;
        reflect_later(crew, a, k);
    }
}

// Replaces `count` reflectors by the leading columns of their product.
INLINE void form_q(const Crew *crew, Block q, int count) {
    FOR_OWN(j, 0, q.cols)
        for (int i = 0; i < (j < count ? j : q.rows); i++) EL(q, i, j) = (real)(i == j);
    sync_crew();
    FOR_STEPS(done, count) {
        int k = max(count - 1 - done, 0);
        number head = EL(q, k, k);
        reflect_later(crew, q, k);
        FOR_OWN(i, k, count > 0 ? q.rows : 0) EL(q, i, k) = fma(-head, EL(q, i, k), (number)(real)(i == k));
        sync_crew();
    }
}
