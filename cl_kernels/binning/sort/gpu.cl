// A merge sort of each column of `run`. A group makes one tile of a column's output, and a work-item EACH values of it.
// Unless `loads` is empty, its columns move with them. Equal values keep their order.
#include "binning/values.h"

/// The values that a work-item sorts. Odd, so that neighbouring work-items write to different banks.
enum { SORTED_F32S = 11, SORTED_F64S = 7 };
#define EACH (REAL_BITS == 64 ? SORTED_F64S : SORTED_F32S)
#define TILE (GROUP * EACH)

// How many of the first `taken` values of the merge of the sorted a and b come from a.
#define DEFINE_SPLIT(name, space)                                                                       \
    INLINE int name(const space real *a, int a_length, const space real *b, int b_length, int taken) {  \
        int split;                                                                                      \
        BISECT(split, max(0, taken - b_length), min(taken, a_length), a[at] > b[taken - 1 - at]);       \
        return split;                                                                                   \
    }
DEFINE_SPLIT(split_local, __local)
DEFINE_SPLIT(split_global, __global)

// Merges the sorted first..middle and middle..end of the tile in place. This work-item makes its own EACH places.
INLINE void merge_in_tile(__local real *tile, __local real *loads, bool is_loaded, int first, int middle, int end) {
    int own = LOCAL_ID * EACH, taken = min(own, end) - first;
    int i = first + split_local(tile + first, middle - first, tile + middle, end - middle, taken);
    int j = middle + taken - (i - first);
    real values[EACH], weights[EACH], a = tile[i], b = tile[j];
    #pragma unroll
    for (int k = 0; k < EACH; k++) {
        bool takes_a = j >= end || (i < middle && a <= b);
        int from = min(takes_a ? i++ : j++, TILE - 1);
        real next = tile[from + 1];
        values[k] = takes_a ? a : b;
        weights[k] = is_loaded ? loads[from] : 0;
        a = takes_a ? next : a;
        b = takes_a ? b : next;
    }
    sync_local();
    #pragma unroll
    for (int k = 0; k < EACH; k++) {
        tile[own + k] = values[k];
        if (is_loaded) loads[own + k] = weights[k];
    }
    sync_local();
}

// Sorts this work-item's own places, by odd-even transposition.
INLINE void sort_own(__local real *tile, __local real *loads, bool is_loaded) {
    real values[EACH], weights[EACH];
    #pragma unroll
    for (int k = 0; k < EACH; k++) values[k] = tile[LOCAL_ID * EACH + k];
    #pragma unroll
    for (int k = 0; k < EACH; k++) weights[k] = is_loaded ? loads[LOCAL_ID * EACH + k] : 0;
    #pragma unroll
    for (int round = 0; round < EACH; round++) {
        #pragma unroll
        for (int k = round & 1; k + 1 < EACH; k += 2) {
            bool swaps = values[k] > values[k + 1];
            real value = values[k], weight = weights[k];
            values[k] = swaps ? values[k + 1] : value, weights[k] = swaps ? weights[k + 1] : weight;
            values[k + 1] = swaps ? value : values[k + 1], weights[k + 1] = swaps ? weight : weights[k + 1];
        }
    }
    #pragma unroll
    for (int k = 0; k < EACH; k++) {
        tile[LOCAL_ID * EACH + k] = values[k];
        if (is_loaded) loads[LOCAL_ID * EACH + k] = weights[k];
    }
    sync_local();
}

// Fills the tile with `a_count` values from place `a` and `b_count` from place `b`, and the rest with infinity.
INLINE void load_tile(const __global real *values, const __global real *weights, bool is_loaded, int a, int a_count,
                      int b, int b_count, __local real *tile, __local real *loads) {
    #pragma unroll
    for (int k = 0; k < EACH; k++) {
        int to = k * GROUP + LOCAL_ID, from = to < a_count ? a + to : b + to - a_count;
        tile[to] = to < a_count + b_count ? values[from] : INFINITY;
        if (is_loaded) loads[to] = to < a_count + b_count ? weights[from] : 0;
    }
    if (LOCAL_ID == 0) tile[TILE] = INFINITY;
    sync_local();
}

INLINE void store_tile(const __local real *tile, const __local real *loads, bool is_loaded, int count,
                       __global real *values, __global real *weights) {
    for (int k = LOCAL_ID; k < count; k += GROUP) {
        values[k] = tile[k];
        if (is_loaded) weights[k] = loads[k];
    }
}

INLINE int tiles_of(long length) { return ((int)length + TILE - 1) / TILE; }

KERNEL void sort_tiles(MATRIX(const real, run), MATRIX(const real, loads), MATRIX(real, out), MATRIX(real, out_loads)) {
    __local real tile[TILE + 1], weights[TILE];
    int j = (int)GROUP_ID / tiles_of(ROWS(run)), first = (int)GROUP_ID % tiles_of(ROWS(run)) * TILE;
    int count = min(TILE, (int)ROWS(run) - first);
    bool is_loaded = ROWS(loads) > 0;
    load_tile(&AT(run, 0, j), &AT(loads, 0, j), is_loaded, first, count, 0, 0, tile, weights);
    sort_own(tile, weights, is_loaded);
    for (int owners = 1; owners < GROUP; owners *= 2) {
        int start = (LOCAL_ID & -2 * owners) * EACH;
        merge_in_tile(tile, weights, is_loaded, start, start + owners * EACH, start + 2 * owners * EACH);
    }
    store_tile(tile, weights, is_loaded, count, &AT(out, first, j), &AT(out_loads, is_loaded ? first : 0, j));
}

// The pair of sorted stretches that the output's place `at` lies in.
typedef struct { int first, middle, end; } Stretches;

INLINE Stretches stretches_of(int at, int sorted, int length) {
    int first = at - at % (2 * sorted);
    return (Stretches){first, min(first + sorted, length), min(first + 2 * sorted, length)};
}

// Finds where each tile of the next merge starts in the first of its two stretches. A work-item for each.
KERNEL void split_merges(int sorted, MATRIX(const real, run), MATRIX(int, splits)) {
    int tile = (int)GLOBAL_ID % (int)ROWS(splits), j = (int)GLOBAL_ID / (int)ROWS(splits);
    if (j >= COLS(splits)) return;
    Stretches s = stretches_of(tile * TILE, sorted, ROWS(run));
    const __global real *a = &AT(run, s.first, j), *b = &AT(run, s.middle, j);
    AT(splits, tile, j) = s.first + split_global(a, s.middle - s.first, b, s.end - s.middle, tile * TILE - s.first);
}

// Merges neighbouring stretches of `sorted` values, which is a multiple of the tile.
KERNEL void merge_stretches(int sorted, MATRIX(const int, splits), MATRIX(const real, run), MATRIX(const real, loads),
                            MATRIX(real, out), MATRIX(real, out_loads)) {
    __local real tile[TILE + 1], weights[TILE];
    int number = (int)GROUP_ID % (int)ROWS(splits), j = (int)GROUP_ID / (int)ROWS(splits), first = number * TILE;
    Stretches s = stretches_of(first, sorted, ROWS(run));
    int count = min(TILE, s.end - first), a = AT(splits, number, j), b = s.middle + first - a;
    int a_count = (first + count < s.end ? AT(splits, number + 1, j) : s.middle) - a;
    bool is_loaded = ROWS(loads) > 0;
    load_tile(&AT(run, 0, j), &AT(loads, 0, j), is_loaded, a, a_count, b, count - a_count, tile, weights);
    merge_in_tile(tile, weights, is_loaded, 0, a_count, count);
    store_tile(tile, weights, is_loaded, count, &AT(out, first, j), &AT(out_loads, is_loaded ? first : 0, j));
}
