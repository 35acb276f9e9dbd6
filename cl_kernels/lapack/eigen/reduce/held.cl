// The last steps of the reduction on a GPU, in one group that holds the rest of the matrix in registers. Needs HELD:
// the rows and columns that a work-item holds.
#include "include/square.h"
#include "lapack/eigen/reduce/step.h"

#define SIDE (HELD * SQUARE)

// Leaves each row's product with x, over the work-item's columns past k, in its line of `sums`. The line's last
// place takes the squares of x past index k + 1.
INLINE void multiply_held(real held[HELD][HELD], const __local real *x, int k, __local real (*sums)[SIDE + 1]) {
    real own[HELD] = {0}, squares = 0;
    #pragma unroll
    for (int j = 0; j < HELD; j++) {
        if (j < k / SQUARE) continue;
        real factor = HELD_COL(j) > k ? x[HELD_COL(j)] : 0;
        #pragma unroll
        for (int i = 0; i < HELD; i++) own[i] = fma(held[j][i], factor, own[i]);
        if (HELD_COL(j) > k + 1) squares = fma(factor, factor, squares);
    }
    #pragma unroll
    for (int i = 0; i < HELD; i++) sums[LOCAL_ID / SQUARE][HELD_ROW(i)] = own[i];
    if (LOCAL_ID % SQUARE == 0) sums[LOCAL_ID / SQUARE][SIDE] = squares;
}

// Applies the reflector whose v and y are in `pairs`, and shows columns k + 1 and k + 2 for the next step.
INLINE void update_held(real held[HELD][HELD], const __local real2 *pairs, real half_along, int k,
                        __local real (*shown)[SIDE]) {
    real2 rows[HELD];
    #pragma unroll
    for (int i = 0; i < HELD; i++) {
        rows[i] = pairs[HELD_ROW(i)];
        rows[i].y = fma(-half_along, rows[i].x, rows[i].y);
    }
    #pragma unroll
    for (int j = 0; j < HELD; j++) {
        if (j < k / SQUARE) continue;
        real2 col = pairs[HELD_COL(j)];
        col.y = fma(-half_along, col.x, col.y);
        #pragma unroll
        for (int i = 0; i < HELD; i++) held[j][i] = paid(held[j][i], rows[i], col);
        int ahead = HELD_COL(j) - (k + 1);
        if (ahead != 0 && ahead != 1) continue;
        #pragma unroll
        for (int i = 0; i < HELD; i++) shown[ahead][HELD_ROW(i)] = held[j][i];
    }
}

KERNEL void reduce_rest(REDUCTION) {
    __local real sums[SQUARE][SIDE + 1], shown[2][SIDE], alongs[SQUARE];
    __local real2 pairs[SIDE];
    int rest = ROWS(work) - j;
    real held[HELD][HELD];
    #pragma unroll
    for (int c = 0; c < HELD; c++)
        #pragma unroll
        for (int i = 0; i < HELD; i++)
            held[c][i] = HELD_ROW(i) < rest && HELD_COL(c) < rest ? COLUMN(j + HELD_COL(c))[j + HELD_ROW(i)] : 0;
    Owed owed = owed_to(j, PASS(work), PASS(products), sums[0]);
    FOR_SHARE(i, 0, SIDE) pairs[i] = i < rest ? (real2)(owed.v[j + i], owed.y[j + i]) : 0;
    sync_global();

    for (int k = 0; k < rest; k++) {
        if (LOCAL_ID < SQUARE) {
            real along = 0;
            #pragma unroll
            for (int i = 0; i < HELD; i++) along = fma(pairs[HELD_ROW(i)].x, pairs[HELD_ROW(i)].y, along);
            alongs[LOCAL_ID] = along;
        }
        sync_local();
        update_held(held, pairs, group_sum_of_16(alongs, 1) / 2, k - 1, shown);
        sync_local();
        multiply_held(held, shown[0], k, sums);
        sync_local();
        if (LOCAL_ID < SIDE) {
            int i = LOCAL_ID;
            Reflection r = reflection_of(k + 1 < rest ? shown[0][k + 1] : 0, group_sum_of_16(&sums[0][SIDE], SIDE + 1));
            real2 pair = (real2)(i == k + 1 ? shown[0][i] - r.coupling : shown[0][i],
                                 fma(-r.coupling, shown[1][i], group_sum_of_16(&sums[0][i], SIDE + 1)));
            pairs[i] = pair = k < i && i < rest ? pair * r.scale : 0;
            if (i < rest) REFLECTOR(j + k)[j + i] = pair.x;
            if (i == k) ITEM(diagonal, j + k) = shown[0][k];
            if (i == k) ITEM(couplings, j + k) = r.coupling;
        }
        FOR_SHARE(i, 0, j) REFLECTOR(j + k)[i] = 0;
        sync_local();
    }
}
