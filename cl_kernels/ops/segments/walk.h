// Sums of the rows that share a key, for sorted keys, in a fixed order and however long a segment is.
//
// A team of `lanes` work-items walks a chunk of the rows, for a block of the columns. It writes the segments that lie
// within the chunk. The first and the last may go on in other chunks, so they become two rows of a shorter list, which
// is summed in the same way. A list of one chunk leaves nothing open.
#include "include/real.h"
#include "include/scan.h"

/// The columns that a work-item holds.
enum { CPU_TERMS = 16, GPU_TERMS = 4 };
#if GROUP == 1
#include "include/cpu.h"
#define TERMS 16
#define AHEAD 1
#define WALKING_KERNEL CPU_KERNEL
#else
#define TERMS 4
// The rows that are read before any is used.
#define AHEAD 4
#define WALKING_KERNEL KERNEL
#endif
typedef JOIN(REAL, TERMS) terms;
typedef union { terms all; real at[TERMS]; } Terms;

/// `sums` has a row for each key, and greater keys are left out. The open lists have no rows if there is one chunk.
#define SEGMENTS \
    int chunk, int lanes, int blocks, MATRIX(const uint, keys), MATRIX(real, sums), \
    MATRIX(uint, open_keys), MATRIX(real, open_sums)
#define PASS_SEGMENTS chunk, lanes, blocks, PASS(keys), PASS(sums), PASS(open_keys), PASS(open_sums)

// The work-item has the rows from `start` to before `end` of chunk `number`, and TERMS columns from `col` on.
typedef struct { terms sum; long start, end; uint number, key; int col; bool is_first; } Walk;

#define COLUMN_OF(walk, e) ((walk)->col + (e))

INLINE Walk open_walk(SEGMENTS) {
    int team = LOCAL_ID / lanes, teams = GROUP / lanes;
    uint number = (uint)GROUP_ID / blocks * teams + team;
    long start = team < teams ? min((long)number * chunk, LENGTH(keys)) : LENGTH(keys);
    Walk walk;
    walk.sum = 0, walk.start = start, walk.end = min(start + chunk, LENGTH(keys)), walk.number = number;
    walk.key = ITEM(keys, min(start, LENGTH(keys) - 1));
    walk.col = ((uint)GROUP_ID % blocks * lanes + LOCAL_ID % lanes) * TERMS, walk.is_first = true;
    return walk;
}

INLINE void store_terms(const Walk *walk, terms values, MATRIX(real, a), long row) {
    Terms own = {values};
    #pragma unroll
    for (int e = 0; e < TERMS; e++)
        if (COLUMN_OF(walk, e) < COLS(a)) AT(a, row, COLUMN_OF(walk, e)) = own.at[e];
}

// Ends a segment. If it is open, it is the chunk's first or its `last`.
INLINE void end_segment(Walk *walk, SEGMENTS, bool is_last) {
    if (LENGTH(open_keys) > 0 && (walk->is_first || is_last)) {
        long place = 2L * walk->number + !walk->is_first;
        store_terms(walk, walk->sum, PASS(open_sums), place);
        if (walk->col == 0) ITEM(open_keys, place) = walk->key;
    } else if (walk->key < ROWS(sums)) {
        store_terms(walk, walk->sum, PASS(sums), walk->key);
    }
    walk->sum = 0, walk->is_first = false;
}

INLINE void add_terms(Walk *walk, SEGMENTS, uint key, terms values) {
    if (key != walk->key) end_segment(walk, PASS_SEGMENTS, false);
    walk->key = key, walk->sum += values;
}

INLINE void close_walk(Walk *walk, SEGMENTS) {
    if (walk->start == walk->end) return;
    if (walk->is_first && LENGTH(open_keys) > 0) end_segment(walk, PASS_SEGMENTS, false);
    end_segment(walk, PASS_SEGMENTS, true);
}

// Defines `name`, which reads the walk's columns of a row as reals. Those past the last hold anything.
#if GROUP == 1
#define WHOLE_TERMS(a, row, walk)                                                                          \
    if (COL_STRIDE(a) == 1 && (row) * ROW_STRIDE(a) + walk->col + TERMS <= (ROWS(a) - 1) * ROW_STRIDE(a) + COLS(a)) \
        return JOIN(convert_, JOIN(REAL, TERMS))(vload16(0, &AT(a, row, walk->col)))
#else
#define WHOLE_TERMS(a, row, walk)
#endif
#define DEFINE_LOAD_TERMS(name, type)                                                        \
    INLINE terms name(const Walk *walk, MATRIX(const type, a), long row) {        \
        WHOLE_TERMS(a, row, walk);                                                           \
        Terms own;                                                                           \
        _Pragma("unroll") for (int e = 0; e < TERMS; e++)                                    \
            own.at[e] = AT(a, row, min(COLUMN_OF(walk, e), (int)COLS(a) - 1));               \
        return own.all;                                                                      \
    }
DEFINE_LOAD_TERMS(load_terms, real)

// A CPU asks for the row that it will need this many rows later.
#define LEAD 16
#if GROUP == 1
#define PREFETCH_TERMS(walk, a, row)                                              \
    for (int line = 0; line <= (int)sizeof(AT(a, 0, 0)) * TERMS; line += 64)      \
        prefetch_line((const __global char *)&AT(a, row, (walk).col) + line)
#else
#define PREFETCH_TERMS(walk, a, row)
#endif

// Adds the value of `expression` for each row i of the chunk.
#define WALK(walk, i, expression)                                                                       \
    for (long next = walk.start; next < walk.end; next += AHEAD) {                                      \
        terms values[AHEAD];                                                                            \
        uint own_keys[AHEAD];                                                                           \
        _Pragma("unroll") for (int r = 0; r < AHEAD; r++) {                                             \
            long i = min(next + r, walk.end - 1);                                                       \
            own_keys[r] = ITEM(keys, i), values[r] = expression;                                        \
        }                                                                                               \
        _Pragma("unroll") for (int r = 0; r < AHEAD; r++)                                               \
            if (next + r < walk.end) add_terms(&walk, PASS_SEGMENTS, own_keys[r], values[r]);           \
    }                                                                                                   \
    close_walk(&walk, PASS_SEGMENTS)
