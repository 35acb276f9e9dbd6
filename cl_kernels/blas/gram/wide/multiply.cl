// One job of a wide Gram matrix, on one share of the rows. Needs BY_STEPS and CHUNK: how x is staged.
#include "blas/gram/wide/jobs.h"

#define TILE_ROWS SIDE
#define TILE_COLS SIDE
#define OWN_ROWS BORDER_SIDE
#define OWN_COLS (SIDE / 2)
#define DEPTH (512 / REAL_BITS)
#define STAGES 3
#define TRANSFORMS 1
#include "blas/tile/mma.h"

#define MOST_COPIED (DEPTH * SIDE / THREADS)

// The (scale, shift) of each element that a work-item copies into a slice, the place just past the share's last
// weight, and the group's partial sums.
struct Hooks {
    real2 a[MOST_COPIED], b[MOST_COPIED];
    Column weights_end;
    __global double *partial;
};

// Of the elements that a work-item copies into a slice: their number, and the (line, step) of element e.
INLINE int copied(Form form) { return DEPTH * form.lines / THREADS; }
INLINE int2 copied_at(Form form, int e) {
    return copy_at(form, e / form.chunk * spacing(form))
        + (form.by_steps ? (int2)(0, 1) : (int2)(1, 0)) * (e % form.chunk);
}

// For the `count` columns from `first` on. The ones are never read; as zeros, they get their value from the shift.
INLINE void load_frames(real2 own[MOST_COPIED], Form form, MATRIX(const double, frame), long first, int count) {
    #pragma unroll
    for (int e = 0; e < MOST_COPIED; e++) {
        int line = copied_at(form, e).x, within = min(line, count - 1);
        // f32 data has no scale.
        own[e].x = REAL_BITS == 64 ? (real)SCALE(first + within) : 1;
        own[e].y = line < count ? (real)SHIFT(first + within) : first + line == ROWS(frame) ? -1 : 0;
    }
}

// A work-item's own copies, which it alone can see before the barrier. NVIDIA's compiler keeps an array in registers
// only if no index into it depends on a form.
#define CHUNK_SIZE (128 / REAL_BITS)
#if REAL_BITS == 64
typedef double2 Chunk;
#define CHUNK_OF(own, e) (Chunk)(own[e], own[e + 1])
#define SPREAD(chunk, own, e) own[e] = chunk.x, own[e + 1] = chunk.y
#else
typedef float4 Chunk;
#define CHUNK_OF(own, e) (Chunk)(own[e], own[e + 1], own[e + 2], own[e + 3])
#define SPREAD(chunk, own, e) own[e] = chunk.x, own[e + 1] = chunk.y, own[e + 2] = chunk.z, own[e + 3] = chunk.w
#endif

INLINE __local real *copy_in(__local real *slice, Form form, int e) {
    return slice + place_of(form, copied_at(form, e).x, copied_at(form, e).y);
}

INLINE void read_copies(real own[MOST_COPIED], __local real *slice, Form form) {
    #pragma unroll
    for (int e = 0; e < MOST_COPIED; e++) own[e] = form.chunk == 1 && e < copied(form) ? *copy_in(slice, form, e) : 0;
    #pragma unroll
    for (int e = 0; e < MOST_COPIED; e += CHUNK_SIZE)
        if (form.chunk > 1) {
            Chunk chunk = *(__local Chunk *)copy_in(slice, form, e);
            SPREAD(chunk, own, e);
        }
}

// Steps past the last stay zero.
INLINE void write_framed(real own[MOST_COPIED], __local real *slice, Form form, const real2 frames[MOST_COPIED],
                         int steps) {
    #pragma unroll
    for (int e = 0; e < MOST_COPIED; e++) {
        own[e] = steps == DEPTH || copied_at(form, e).y < steps ? fma(own[e], frames[e].x, -frames[e].y) : 0;
        if (form.chunk == 1 && e < copied(form)) *copy_in(slice, form, e) = own[e];
    }
    #pragma unroll
    for (int e = 0; e < MOST_COPIED; e += CHUNK_SIZE)
        if (form.chunk > 1) *(__local Chunk *)copy_in(slice, form, e) = CHUNK_OF(own, e);
}

// All reads come first, since no read can pass a write.
INLINE void transform_stage(const Hooks *hooks, __local real *stage, const Factors *factors, int steps) {
    real a[MOST_COPIED], b[MOST_COPIED];
    read_copies(a, stage, factors->a_form);
    read_copies(b, stage + RIGHT_SLICE, factors->b_form);
    write_framed(a, stage, factors->a_form, hooks->a, steps);
    write_framed(b, stage + RIGHT_SLICE, factors->b_form, hooks->b, steps);
}

INLINE real weight_of(const Hooks *hooks, int left) {
    return left > 0 ? hooks->weights_end.start[-left * hooks->weights_end.step] : 0;
}

INLINE void store_sums(const Hooks *hooks, const Sums *sums, bool is_first) {
    int2 corner = warp_corner() + lane_corner();
    #pragma unroll
    for (int i = 0; i < SQUARES_DOWN; i++) {
        __global double4 *to = (__global double4 *)(hooks->partial + (corner.x + 16 * i) * SIDE + corner.y);
        double4 old[2][SQUARES_ACROSS];
        #pragma unroll
        for (int e = 0; e < 2 * SQUARES_ACROSS; e++)
            old[e % 2][e / 2] = is_first ? 0 : to[e % 2 * SIDE / 4 + e / 2 * 4];
        #pragma unroll
        for (int e = 0; e < 2 * SQUARES_ACROSS; e++)
            to[e % 2 * SIDE / 4 + e / 2 * 4] = old[e % 2][e / 2] + lane_row(sums, i, e / 2, e % 2);
    }
}

KERNEL_OF(THREADS) void gram_wide(Split split, GRAM) {
    __local real stages[STAGES * STAGE_SIZE] __attribute__((aligned(128)));
    if (IS_SKIPPED) return;
    int group = GROUP_ID, rest = max(split.jobs - split.whole, 1);
    int share = max(group - split.whole, 0) / rest;
    long top = (long)share * split.share_rows;
    int rows = group < split.whole ? ROWS(x) : rows_of(split, share, ROWS(x));
    int2 blocks = triangle_place(group - share * rest);

    const Form form = {SIDE, SIDE, BY_STEPS, CHUNK}, border_form = {BORDER_SIDE, SIDE, BY_STEPS, 1};
    int2 first = blocks * SIDE, counts = min((int)COLS(x) - first, SIDE), corner = warp_corner();
    Factors factors = {{&AT(x, top, first.x), COL_STRIDE(x), ROW_STRIDE(x), counts.x},
                       {&AT(x, top, first.y), COL_STRIDE(x), ROW_STRIDE(x), counts.y},
                       form, form, corner, (int2)(0, RIGHT_SLICE)};
    Hooks hooks;
    hooks.weights_end = (Column){&ITEM(weights, top + rows), ROW_STRIDE(weights)};
    hooks.partial = &ITEM(partials, (long)group * SIDE * SIDE);
    load_frames(hooks.a, form, PASS(frame), first.x, counts.x);
    if (blocks.x != blocks.y) {
        load_frames(hooks.b, form, PASS(frame), first.y, counts.y);
        multiply_tile(&hooks, stages, factors, rows, true);
        return;
    }
    // On the diagonal, the right slice holds the border.
    factors.b = (Operand){&AT(y, top, 0), COL_STRIDE(y), ROW_STRIDE(y), COLS(y)};
    factors.b_form = border_form;
    load_frames(hooks.b, border_form, PASS(frame), COLS(x), COLS(y));
    bool on_border = corner.x < OWN_COLS && corner.y > 0;
    if (on_border) factors.lines = (int2)(0, corner.x / BORDER_SIDE * OWN_COLS);
    factors.slices = (int2)(on_border ? RIGHT_SLICE : 0, 0);
    multiply_tile(&hooks, stages, factors, rows, true);
}
