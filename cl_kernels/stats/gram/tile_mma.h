// A tile on NVIDIA's f64 matrix units. Its team is a warp, and a block is one or two halves of 16 columns.
//
// A lane reads columns 2g and 2g + 1 of a half in one load. They serve as the instruction's rows g and g + 8, and as
// column g of two separate products, one for each parity. A tile on the diagonal has no use for its upper corner, and
// spends those instructions on its block times the border of 8 columns. So the targets and the ones cost next to
// nothing.
#include "include/ptx.h"
#include "stats/gram/stage.h"

#define HALVES (BLOCK / 16)

// Which accumulator holds what. The upper corner comes last, so that the border can take its place.
#define PRODUCT(i, j, parity) (2 * ((j) > (i) ? 3 : (i) + (j)) + (parity))
#define EDGE(i) (HALVES * (HALVES + 1) + (i))
#define CORNER EDGE(HALVES)

typedef struct { double at[CORNER + 1][4]; } Sums;

typedef JOIN(DATUM, 2) datum2;

// A lane's elements of four rows, or one part of their frame. On the diagonal, b[0].x is
// the border's and the rest of b is unused.
typedef struct { datum2 a[HALVES], b[HALVES]; } Elements;
typedef struct { double2 a[HALVES], b[HALVES]; } Fragments;
typedef struct { Elements scales, shifts; } Frames;

INLINE void frame_columns(datum2 *scales, datum2 *shifts, MATRIX(const double, frame), long j) {
    double2 first = frame_of(PASS(frame), j), second = frame_of(PASS(frame), j + 1);
    *scales = (datum2)((datum)first.x, (datum)second.x);
    *shifts = (datum2)((datum)first.y, (datum)second.y);
}

INLINE Frames load_frames(MATRIX(const double, frame), long side, Tile tile, int lane, const bool diagonal) {
    Frames f;
    #pragma unroll
    for (int i = 0; i < HALVES; i++) {
        int own = 16 * i + lane / 4 * 2;
        frame_columns(&f.scales.a[i], &f.shifts.a[i], PASS(frame), tile.row + own);
        frame_columns(&f.scales.b[i], &f.shifts.b[i], PASS(frame),
                      diagonal ? side - BORDER + lane / 4 : tile.col + own);
    }
    return f;
}

// `row` is the lane's row of a stage.
INLINE Elements load_elements(const __local datum *row, Tile tile, int lane, const bool diagonal) {
    Elements e;
    #pragma unroll
    for (int i = 0; i < HALVES; i++) {
        int own = 16 * i + lane / 4 * 2;
        e.a[i] = *(const __local datum2 *)(row + tile.staged_row + own);
        e.b[i] = diagonal ? (datum2)row[STAGED * BLOCK + lane / 4]
            : *(const __local datum2 *)(row + tile.staged_col + own);
    }
    return e;
}

// f64 arithmetic between the products slows them by a third. f32 data avoids it: its frame has no scale, and a shift
// that f32 subtracts exactly (frame.cl).
INLINE double2 frame_pair(datum2 value, datum2 scale, datum2 shift, bool present) {
    datum2 z = DATA_BITS < 64 ? value - shift : fma(value, scale, -shift);
    return convert_double2(present ? z : (datum2)0);
}

// A row that is not `present` holds stale elements, and must add nothing.
INLINE Fragments frame_elements(Elements e, const Frames *frames, bool present, const bool diagonal) {
    Fragments f;
    #pragma unroll
    for (int i = 0; i < HALVES; i++) {
        f.a[i] = frame_pair(e.a[i], frames->scales.a[i], frames->shifts.a[i], present);
        f.b[i] = frame_pair(e.b[i], frames->scales.b[i], frames->shifts.b[i], present || !diagonal);
    }
    return f;
}

INLINE void multiply_fragments(Sums *sums, Fragments f, Tile tile, const bool diagonal) {
    #pragma unroll
    for (int i = 0; i < HALVES; i++) {
        #pragma unroll
        for (int j = 0; j < HALVES; j++)
            if (j <= i || !diagonal) {
                double2 b = diagonal ? f.a[j] : f.b[j];
                warp_multiply(sums->at[PRODUCT(i, j, 0)], f.a[i], b.x);
                warp_multiply(sums->at[PRODUCT(i, j, 1)], f.a[i], b.y);
            }
        if (diagonal) warp_multiply(sums->at[EDGE(i)], f.a[i], f.b[0].x);
    }
    if (diagonal && tile.row == 0) warp_multiply(sums->at[CORNER], (double2)f.b[0].x, f.b[0].x);
}

INLINE void add_sums(__global double *partial, long side, bool start, const Sums *sums, Tile tile, int lane,
                     const bool diagonal) {
    int g = lane / 4, t = lane % 4;
    long border = side - BORDER;
    #pragma unroll
    for (int i = 0; i < HALVES; i++)
        #pragma unroll
        for (int h = 0; h < 2; h++) {
            long row = tile.row + 16 * i + 2 * g + h;
            #pragma unroll
            for (int j = 0; j < HALVES; j++) {
                if (j > i && diagonal) continue;
                const double *even = sums->at[PRODUCT(i, j, 0)] + 2 * h, *odd = sums->at[PRODUCT(i, j, 1)] + 2 * h;
                __global double4 *to = (__global double4 *)(partial + row * side + tile.col + 16 * j + 4 * t);
                double4 run = (double4)(even[0], odd[0], even[1], odd[1]);
                *to = start ? run : *to + run;
            }
            #pragma unroll
            for (int e = 0; e < 2; e++)
                if (diagonal) add_run(partial + (border + 2 * t + e) * side + row, sums->at[EDGE(i)][2 * h + e], start);
        }
    #pragma unroll
    for (int e = 0; e < 2; e++)
        if (diagonal && tile.row == 0)
            add_run(partial + (border + g) * side + border + 2 * t + e, sums->at[CORNER][e], start);
}
