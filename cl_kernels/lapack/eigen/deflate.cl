// Sets up each merge's secular equation, leaving out the eigenpairs that the merge does not change.
#include "lapack/eigen/tree.h"

// Cuts every coupling, which leaves 1×1 problems. A work-item for each row.
KERNEL void tear(MATRIX(const real, diagonal), MATRIX(const real, couplings), MATRIX(real, values),
                 MATRIX(real, vectors)) {
    long i = GLOBAL_ID;
    if (i >= LENGTH(values)) return;
    ITEM(values, i) = ITEM(diagonal, i) - fabs(ITEM(couplings, i)) - (i > 0 ? fabs(ITEM(couplings, i - 1)) : 0);
    AT(vectors, i, i) = 1;
}

// A group for each pole.
KERNEL void sort_poles(int level, MATRIX(const real, couplings), MATRIX(const real, values),
                       MATRIX(const real, vectors), MATRIX(real, reals), MATRIX(long, links)) {
    __local long scratch[GROUP];
    long i = GROUP_ID;
    Block block = block_holding(i, level, LENGTH(values));
    long place = rank_among(PASS(values), i, block.start, block.end, scratch);
    if (LOCAL_ID > 0) return;
    real sign = coupling_of(block, PASS(couplings)) < 0 ? -1 : 1;
    SORTED_POLE(place) = ITEM(values, i);
    SORTED_Z(place) = i < block.middle ? AT(vectors, block.middle - 1, i) : sign * AT(vectors, block.middle, i);
    SORTED_SOURCE(place) = i;
}

typedef struct { real pole, z; long source; } Entry;

INLINE void put(Entry entry, long place, MATRIX(real, reals), MATRIX(long, links)) {
    POLE(place) = entry.pole;
    Z(place) = entry.z;
    SOURCE(place) = entry.source;
}

// How far a block's deflation has come. `held` is the last survivor so far, which the next pole may yet absorb.
typedef struct { Entry held; long front, back, rotations; } Progress;

// A pole is deflated if its weight is negligible, or if it is so near the next that a rotation can move its weight
// there.
INLINE void admit(Progress *p, Entry next, real rho, real tolerance, MATRIX(real, reals), MATRIX(long, links)) {
    if (rho * fabs(next.z) <= tolerance) {
        put(next, --p->back, PASS(reals), PASS(links));
        return;
    }
    Entry held = p->held;
    real squares = square(held.z) + square(next.z), gap = next.pole - held.pole;
    if (held.source >= 0 && fabs(gap * held.z * next.z) <= tolerance * squares) {
        real length = sqrt(squares), s = -held.z / length;
        COSINE(p->rotations) = next.z / length;
        SINE(p->rotations) = s;
        ROTATED(p->rotations) = held.source;
        PARTNER(p->rotations++) = next.source;
        held.pole += gap * s * s;
        next.pole -= gap * s * s;
        next.z = length;
        put(held, --p->back, PASS(reals), PASS(links));
    } else if (held.source >= 0) {
        put(held, p->front++, PASS(reals), PASS(links));
    }
    p->held = next;
}

// A group for each block. The work is serial, so the other work-items only bring the entries near.
KERNEL void deflate(int level, MATRIX(const real, couplings), MATRIX(real, reals), MATRIX(long, links)) {
    __local Entry entries[GROUP];
    Block block = block_at(GROUP_ID, level, ROWS(reals));
    real rho = fabs(coupling_of(block, PASS(couplings))), size = rho;
    if (block.start < block.end)
        size = fmax(size, fmax(fabs(SORTED_POLE(block.start)), fabs(SORTED_POLE(block.end - 1))));
    // The whole matrix has at least unit size, so this change is within its rounding.
    real tolerance = EPSILON * fmax(size, (real)1);

    Progress p = {{0, 0, -1}, block.start, block.end, block.start};
    for (long first = block.start; first < block.end; first += GROUP) {
        long i = min(first + LOCAL_ID, block.end - 1);
        entries[LOCAL_ID] = (Entry){SORTED_POLE(i), SORTED_Z(i), SORTED_SOURCE(i)};
        sync_local();
        for (int e = 0; e < (LOCAL_ID == 0 ? min(block.end - first, (long)GROUP) : 0); e++)
            admit(&p, entries[e], rho, tolerance, PASS(reals), PASS(links));
        sync_local();
    }
    if (LOCAL_ID > 0 || block.start == block.end) return;
    if (p.held.source >= 0) put(p.held, p.front++, PASS(reals), PASS(links));
    SURVIVORS_END(block) = p.front;
    ROTATIONS_END(block) = p.rotations;
}
