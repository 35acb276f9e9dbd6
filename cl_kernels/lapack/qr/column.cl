// A QR panel of any height and a few contiguous columns, whose rows the groups share out. Each column ends as its
// reflector from the diagonal down, and as R above that.
//
// Step j applies reflector j - 1, and in the same pass sums the products of column j with itself and the later ones.
// Each group adds up the last step's sums for itself, so a step is one launch. There is one more step than columns.
// Needs ABREAST.
#define SUMS TALL_COLUMNS
/// The most columns of such a panel.
#define TALL_COLUMNS 8
#include "include/sums.h"
#include "lapack/householder.h"

// The steps use the two halves of the columns of `sums` in turn. It has a row for each group, and one for row j of A.
#define TALL_PANEL long j, MATRIX(real, a), MATRIX(real, sums), MATRIX(real, diagonal)
#define PARTIAL(j, group, c) AT(sums, group, (j) % 2 * TALL_COLUMNS + (c))
#define HEAD(j, c) PARTIAL(j, GROUP_COUNT, c)

// The last reflector, and its products with the `cols` columns from j on, which start at `rest`.
typedef struct { real head, scale, along[TALL_COLUMNS]; __global real *rest; long pitch; int cols; } Pending;

INLINE Pending pending_at(TALL_PANEL, __local SumsScratch *scratch) {
    real tails[TALL_COLUMNS] = {0};
    FOR_SHARE(group, 0, j > 0 ? GROUP_COUNT : 0)
        #pragma unroll
        for (int c = 0; c < TALL_COLUMNS; c++) tails[c] += PARTIAL(j - 1, group, c);
    real heads[TALL_COLUMNS];
    #pragma unroll
    for (int c = 0; c < TALL_COLUMNS; c++) heads[c] = j > 0 ? HEAD(j - 1, c) : 0;
    sum_each(tails, scratch);
    Reflection r = reflection_of(heads[0], tails[0]);
    if (j > 0 && GLOBAL_ID == 0) ITEM(diagonal, j - 1) = r.coupling;
    Pending pending = {reflector_head(r, heads[0]), r.scale, {0}, &AT(a, 0, j), COL_STRIDE(a), COLS(a) - j};
    #pragma unroll
    for (int c = 1; c < TALL_COLUMNS; c++) pending.along[c - 1] = along_reflector(r, heads[0], heads[c], tails[c]);
    return pending;
}

// Row i of the last reflector's column, and of those after it.
typedef struct { real last, rest[TALL_COLUMNS]; } Row;

INLINE Row read_row(long j, const Pending *p, long i, bool is_live) {
    Row row = {is_live && j > 0 ? p->rest[i - p->pitch] : 0};
    #pragma unroll
    for (int c = 0; c < TALL_COLUMNS; c++) row.rest[c] = is_live && c < p->cols ? p->rest[c * p->pitch + i] : 0;
    return row;
}

INLINE void reflect_row(long j, MATRIX(real, sums), const Pending *p, long i, Row row, real products[TALL_COLUMNS]) {
    real v = i == j - 1 ? p->head : row.last * p->scale;
    if (j > 0) p->rest[i - p->pitch] = v;
    #pragma unroll
    for (int c = 0; c < TALL_COLUMNS; c++) {
        row.rest[c] = fma(-v, p->along[c], row.rest[c]);
        if (j > 0 && c < p->cols) p->rest[c * p->pitch + i] = row.rest[c];
        if (i > j) products[c] = fma(row.rest[0], row.rest[c], products[c]);
    }
    if (i != j) return;
    #pragma unroll
    for (int c = 0; c < TALL_COLUMNS; c++) HEAD(j, c) = row.rest[c];
}

#if GROUP == 1
#include "include/cpu.h"
#define TALL_KERNEL CPU_KERNEL

// No accumulator adds more rows than this, since one long sum drifts.
#define RUN_ROWS (128 * VECTOR)

// As `reflect_row`, for whole vectors of rows below row j.
INLINE void reflect_vectors(long j, const Pending *p, long from, long to, real products[TALL_COLUMNS]) {
    realv sums[TALL_COLUMNS] = {0};
    for (long i = from; i < to; i += VECTOR) {
        realv v = j > 0 ? load_vector(p->rest + i - p->pitch) * p->scale : 0, x;
        if (j > 0) store_vector(v, p->rest + i - p->pitch);
        #pragma unroll
        for (int c = 0; c < TALL_COLUMNS; c++) {
            if (c >= p->cols) break;
            realv element = fma(-v, (realv)p->along[c], load_vector(p->rest + c * p->pitch + i));
            if (j > 0) store_vector(element, p->rest + c * p->pitch + i);
            if (c == 0) x = element;
            sums[c] = fma(x, element, sums[c]);
        }
    }
    #pragma unroll
    for (int c = 0; c < TALL_COLUMNS; c++) products[c] += sum_lanes(sums[c]);
}

INLINE void reflect_share(long j, MATRIX(real, sums), const Pending *p, long rows, real products[TALL_COLUMNS]) {
    long each = (rows / GROUP_COUNT + VECTOR) / VECTOR * VECTOR, end = min(rows, (GROUP_ID + 1) * each);
    for (long i = max(GROUP_ID * each, j - 1); i < end;) {
        long whole = i > j ? min(end - i, (long)RUN_ROWS) / VECTOR * VECTOR : 0;
        if (whole > 0 && i % VECTOR == 0) reflect_vectors(j, p, i, i + whole, products), i += whole;
        else reflect_row(j, PASS(sums), p, i, read_row(j, p, i, true), products), i++;
    }
}
#else
#define TALL_KERNEL KERNEL

// A work-item reads ABREAST rows before it writes any, so that the reads overlap. Odd steps go backwards, so that each
// starts with what the last one left in the cache.
INLINE void reflect_share(long j, MATRIX(real, sums), const Pending *p, long rows, real products[TALL_COLUMNS]) {
    long rounds = (rows - 1) / (ABREAST * GLOBAL_COUNT) + 1;
    for (long round = 0; round < rounds; round++) {
        long first = (j % 2 ? rounds - 1 - round : round) * ABREAST * GLOBAL_COUNT + GLOBAL_ID;
        Row held[ABREAST];
        #pragma unroll
        for (int r = 0; r < ABREAST; r++) {
            long i = first + r * GLOBAL_COUNT;
            held[r] = read_row(j, p, i, j - 1 <= i && i < rows);
        }
        #pragma unroll
        for (int r = 0; r < ABREAST; r++) {
            long i = first + r * GLOBAL_COUNT;
            if (j - 1 <= i && i < rows) reflect_row(j, PASS(sums), p, i, held[r], products);
        }
    }
}
#endif

// A launch of one group can make all the `steps`.
TALL_KERNEL void geqrf_column(TALL_PANEL, int steps) {
    __local SumsScratch scratch;
    for (long end = j + steps; j < end; j++) {
        Pending pending = pending_at(j, PASS(a), PASS(sums), PASS(diagonal), &scratch);
        real products[TALL_COLUMNS] = {0};
        reflect_share(j, PASS(sums), &pending, ROWS(a), products);
        sum_each(products, &scratch);
        #pragma unroll
        for (int c = 0; c < TALL_COLUMNS; c++)
            if (LOCAL_ID == 0) PARTIAL(j, GROUP_ID, c) = products[c];
        sync_global();
    }
}
