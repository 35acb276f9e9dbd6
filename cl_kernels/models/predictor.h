// The linear predictors of a group's block of rows, from one reading of them.
//
// `table` has a row for each feature, with the factor and the centre of its `Placing`, and its slope from there.
#include "blas/gram/batch.h"

/// The rows in a group's block.
#define PREDICTED_ROWS 256
#define FACTOR_OF(j) (&AT(table, 0, 0))[j]
#define CENTRE_OF(j) (&AT(table, 0, 1))[j]
#define SLOPE_OF(j) (&AT(table, 0, 2))[j]

#if GROUP == 1
#define PREDICTOR_ROOM PREDICTED_ROWS
#define widened(from) JOIN(convert_, JOIN(REAL, 8))(vload8(0, from))

// Leaves those of the rows from `first` on at the start of `room`.
INLINE void find_predictors(__local real *room, MATRIX(const datum, x), MATRIX(const real, table), long first) {
    int rows = min((long)PREDICTED_ROWS, ROWS(x) - first), along = COL_STRIDE(x) == 1 ? COLS(x) / 8 * 8 : 0;
    for (int i = 0; i < rows; i++) {
        real8 sums = 0;
        for (int j = 0; j < along; j += 8) {
            real8 centred = fma(widened(&AT(x, first + i, 0) + j), vload8(0, &FACTOR_OF(0) + j),
                                -vload8(0, &CENTRE_OF(0) + j));
            sums = fma(centred, vload8(0, &SLOPE_OF(0) + j), sums);
        }
        real4 four = sums.lo + sums.hi;
        room[i] = (four.x + four.z) + (four.y + four.w);
    }
    for (long j = along; j < COLS(x); j++) {
        real factor = FACTOR_OF(j), centre = CENTRE_OF(j), slope = SLOPE_OF(j);
        int down = ROW_STRIDE(x) == 1 ? rows / 8 * 8 : 0;
        for (int i = 0; i < down; i += 8) {
            real8 centred = fma(widened(&AT(x, first, j) + i), (real8)factor, (real8)-centre);
            vstore8(fma(centred, (real8)slope, vload8(0, room + i)), 0, room + i);
        }
        for (int i = down; i < rows; i++)
            room[i] = fma(fma((real)AT(x, first + i, j), factor, -centre), slope, room[i]);
    }
}
#else
// Neighbouring values of a row that one load can bring, if the rows are aligned.
#define ABREAST (128 / DATA_BITS)
#if DATA_BITS == 64
typedef double2 abreast;
#else
typedef float4 abreast;
#endif
typedef struct { datum at[ABREAST]; } Abreast;
#define ROWS_ARE_ALIGNED(x) ((size_t)&AT(x, 0, 0) % sizeof(abreast) == 0 && (ROW_STRIDE(x) | COLS(x)) % ABREAST == 0)

// From column j on. Those past the last hold others of the row.
INLINE Abreast load_abreast(const __global datum *row, int j, int features, const bool is_aligned) {
    Abreast values;
    if (is_aligned) {
        abreast all = *(const __global abreast *)(row + min(j, features - ABREAST));
        values.at[0] = all.x, values.at[1] = all.y;
#if DATA_BITS == 32
        values.at[2] = all.z, values.at[3] = all.w;
#endif
    }
    #pragma unroll
    for (int e = 0; e < (is_aligned ? 0 : ABREAST); e++) values.at[e] = row[min(j + e, features - 1)];
    return values;
}

// This many work-items share as many rows, if those are contiguous.
#define SHARING 8
// A lane's part of a row's sum. The padding spreads them over the banks.
#define PART_OF(row, lane) (PREDICTED_ROWS + (lane) * (PREDICTED_ROWS + 1) + (row))
#define PREDICTOR_ROOM PART_OF(0, SHARING)

// Adds the work-item's part of each row. Between them, those that share a row ask for a whole cache line at once.
INLINE void add_rows(real sums[SHARING], const __global datum *rows, long step, int features, MATRIX(const real, table),
                     const bool is_aligned) {
    for (int j = LOCAL_ID % SHARING * ABREAST; j < features; j += SHARING * ABREAST) {
        Abreast values[SHARING];
        #pragma unroll
        for (int r = 0; r < SHARING; r++) values[r] = load_abreast(rows + r * step, j, features, is_aligned);
        #pragma unroll
        for (int e = 0; e < ABREAST; e++) {
            int own = is_aligned ? j + e : min(j + e, features - 1);
            real factor = FACTOR_OF(own), centre = CENTRE_OF(own), slope = own == j + e ? SLOPE_OF(own) : 0;
            #pragma unroll
            for (int r = 0; r < SHARING; r++)
                sums[r] = fma(fma((real)values[r].at[e], factor, -centre), slope, sums[r]);
        }
    }
}

// Leaves those of the rows from `first` on at the start of `room`, each for the work-item of its place.
INLINE void find_predictors(__local real *room, MATRIX(const datum, x), MATRIX(const real, table), long first) {
    bool is_shared = COL_STRIDE(x) == 1 && COLS(x) >= SHARING && first + PREDICTED_ROWS <= ROWS(x);
    int lane = LOCAL_ID % SHARING, top = LOCAL_ID - lane, features = COLS(x);
    int last = min((long)PREDICTED_ROWS, ROWS(x) - first) - 1;
    real sum = 0;
    if (is_shared) {
        const __global datum *rows = &AT(x, first + top, 0);
        long step = ROW_STRIDE(x);
        real sums[SHARING] = {0};
        if (ROWS_ARE_ALIGNED(x)) add_rows(sums, rows, step, features, PASS(table), true);
        else add_rows(sums, rows, step, features, PASS(table), false);
        #pragma unroll
        for (int r = 0; r < SHARING; r++) room[PART_OF(top + r, lane)] = sums[r];
    } else {
        #pragma unroll 8
        for (int j = 0; j < features; j++)
            sum = fma(fma((real)AT(x, first + min(LOCAL_ID, last), j), FACTOR_OF(j), -CENTRE_OF(j)), SLOPE_OF(j), sum);
    }
    sync_local();
    for (int other = 0; other < (is_shared ? SHARING : 0); other++) sum += room[PART_OF(LOCAL_ID, other)];
    room[LOCAL_ID] = sum;
}
#endif

// Declares the group's block of rows, from `first` to before `end`, and finds their predictors in `room`.
#define FIND_PREDICTORS                                                                 \
    __local real room[PREDICTOR_ROOM];                                                  \
    long first = GROUP_ID * PREDICTED_ROWS, end = min(first + PREDICTED_ROWS, ROWS(x)); \
    find_predictors(room, PASS(x), PASS(table), first)

// That, and then runs the next statement for each row i of the block, with its `predictor`.
#define FOR_PREDICTED(i, predictor) \
    FIND_PREDICTORS;                \
    FOR_SHARE(i, first, end) for (real predictor = room[i - first], once = 1; once != 0; once = 0)
