// A warp's tile, whose blocks are one or two halves of 16 columns.
//
// A tile on the diagonal has no use for its upper corner, and spends those instructions on its block times the border.
// So the targets and the ones cost next to nothing.
#include "blas/gram/narrow/stage.h"
#include "include/ptx.h"

#define HALVES (BLOCK / 16)

// Which square holds what. On the diagonal, the halves of the upper corner's square hold the block's halves times the
// border.
#define PRODUCT(i, j) ((j) > (i) ? 3 : (i) + (j))
#define EDGES (HALVES * (HALVES + 1) / 2)

// `corner` is the border times itself.
typedef struct { Square at[EDGES + 1]; double corner[4]; } Sums;

typedef JOIN(DATUM, 2) datum2;

// A lane's elements of four rows, or one part of their frame. On the diagonal, b[0].x is the border's and the rest of b
// is unused.
typedef struct { datum2 a[HALVES], b[HALVES]; datum weight; } Elements;
typedef struct { double2 a[HALVES], b[HALVES]; double weight; } Fragments;
typedef struct { Elements scales, shifts; } Frames;

// For the padded columns j and j + 1.
INLINE void frame_columns(datum2 *scales, datum2 *shifts, MATRIX(const double, frame), Split split, int j) {
    double2 first = frame_of(PASS(frame), column_from(split, j));
    double2 second = frame_of(PASS(frame), column_from(split, j + 1));
    *scales = (datum2)((datum)first.x, (datum)second.x);
    *shifts = (datum2)((datum)first.y, (datum)second.y);
}

INLINE Frames load_frames(MATRIX(const double, frame), Split split, Tile tile, const bool diagonal) {
    Frames f;
    #pragma unroll
    for (int i = 0; i < HALVES; i++) {
        int own = 16 * i + lane_corner().x;
        frame_columns(&f.scales.a[i], &f.shifts.a[i], PASS(frame), split, tile.row + own);
        frame_columns(&f.scales.b[i], &f.shifts.b[i], PASS(frame), split,
                      diagonal ? split.side - BORDER + lane_corner().x / 2 : tile.col + own);
    }
    return f;
}

// Row k is the lane's.
INLINE Elements load_elements(const __local datum *stage, int k, Tile tile, const bool diagonal) {
    const __local datum *row = stage + k * PITCH;
    Elements e;
    e.weight = WEIGHTED ? stage[WEIGHTS_START + k] : 1;
    #pragma unroll
    for (int i = 0; i < HALVES; i++) {
        int own = 16 * i + lane_corner().x;
        e.a[i] = *(const __local datum2 *)(row + tile.staged_row + own);
        e.b[i] = diagonal ? (datum2)row[STAGED * BLOCK + lane_corner().x / 2]
            : *(const __local datum2 *)(row + tile.staged_col + own);
    }
    return e;
}

// f64 arithmetic between the products slows them by a third. f32 data avoids it: its frame has no scale, and a shift
// that f32 subtracts exactly (stats/frame.cl).
INLINE double2 frame_pair(datum2 value, datum2 scale, datum2 shift, bool counts) {
    datum2 z = DATA_BITS < 64 ? value - shift : fma(value, scale, -shift);
    return convert_double2(counts ? z : (datum2)0);
}

// A row that is not `present` holds stale elements, and must add nothing.
INLINE Fragments frame_elements(Elements e, const Frames *frames, bool present, const bool diagonal) {
    bool counts = present && e.weight > 0;
    Fragments f;
    f.weight = counts ? e.weight : 0;
    #pragma unroll
    for (int i = 0; i < HALVES; i++) {
        f.a[i] = frame_pair(e.a[i], frames->scales.a[i], frames->shifts.a[i], counts);
        f.b[i] = frame_pair(e.b[i], frames->scales.b[i], frames->shifts.b[i], counts || !(diagonal || WEIGHTED));
    }
    return f;
}

INLINE void multiply_fragments(Sums *sums, Fragments f, Tile tile, const bool diagonal) {
    #pragma unroll
    for (int i = 0; i < HALVES; i++) {
        double2 a = WEIGHTED ? f.a[i] * f.weight : f.a[i];
        #pragma unroll
        for (int j = 0; j < HALVES; j++)
            if (j <= i || !diagonal) multiply_square(&sums->at[PRODUCT(i, j)], a, diagonal ? f.a[j] : f.b[j]);
        if (diagonal) warp_multiply(sums->at[EDGES].of[i], a, f.b[0].x);
    }
    if (diagonal && tile.row == 0)
        warp_multiply(sums->corner, (double2)(WEIGHTED ? f.b[0].x * f.weight : f.b[0].x), f.b[0].x);
}

// Adds a run's sum to its partial sum, or starts that with it.
INLINE void add_run(__global double *partial, double sum, bool is_first) { *partial = is_first ? sum : *partial + sum; }

INLINE void store_sums(__global double *partial, long side, bool is_first, const Sums *sums, Tile tile,
                       const bool diagonal) {
    int2 own = lane_corner();
    long border = side - BORDER;
    #pragma unroll
    for (int i = 0; i < HALVES; i++)
        #pragma unroll
        for (int h = 0; h < 2; h++) {
            long row = tile.row + 16 * i + own.x + h;
            #pragma unroll
            for (int j = 0; j < HALVES; j++) {
                if (j > i && diagonal) continue;
                __global double4 *to = (__global double4 *)(partial + row * side + tile.col + 16 * j + own.y);
                double4 run = square_row(sums->at[PRODUCT(i, j)], h);
                *to = is_first ? run : *to + run;
            }
            #pragma unroll
            for (int e = 0; e < (diagonal ? 2 : 0); e++)
                add_run(partial + (border + own.y / 2 + e) * side + row, sums->at[EDGES].of[i][2 * h + e], is_first);
        }
    #pragma unroll
    for (int e = 0; e < 2; e++)
        if (diagonal && tile.row == 0)
            add_run(partial + (border + own.x / 2) * side + border + own.y / 2 + e, sums->corner[e], is_first);
}
