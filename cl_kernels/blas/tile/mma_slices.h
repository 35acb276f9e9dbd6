// Slices of DEPTH steps of an operand, in local memory, on their way to NVIDIA's matrix units. THREADS work-items fill
// them by asynchronous copies.
#include "blas/tile/operand.h"
#include "include/ptx.h"

// How an operand is staged, all known at compile time: the lines that are copied and those that a slice has room for,
// whether memory runs along the steps and not across the lines, and the elements in one copy. More than one must be
// contiguous, and aligned to their size.
typedef struct { int lines, room; bool by_steps; int chunk; } Form;

#define BANK_ELEMENTS (1024 / REAL_BITS)

// A slice lies as its operand does. The XOR spreads what a warp reads at once over all banks, with no padding, and
// moves no fewer than 16 bytes together.
INLINE int place_of(Form form, int line, int step) {
    return form.by_steps ? (line * DEPTH + step) ^ (line / 2 * 4 % BANK_ELEMENTS)
                         : step * form.room + (line ^ (step % 4 * BANK_ELEMENTS / 4 % form.room));
}

// A work-item's copies lie at one place along the direction of memory, and `spacing` apart across it.
INLINE int spacing(Form form) { return THREADS * form.chunk / (form.by_steps ? DEPTH : form.lines); }
INLINE int breadth(Form form) { return form.by_steps ? form.lines : DEPTH; }

// The (line, step) of the copy that lies `across` from the work-item's first.
INLINE int2 copy_at(Form form, int across) {
    uint run = THREADS / spacing(form), id = get_local_id(0);
    int2 at = (int2)(id % run * form.chunk, id / run + across);
    return form.by_steps ? at.yx : at;
}

INLINE bool has_copy(Form form, int2 at) {
    return spacing(form) <= breadth(form) || (form.by_steps ? at.x : at.y) < breadth(form);
}

// Moves the operand's start to the work-item's first copy.
INLINE Operand open_feed(Operand x, Form form) {
    int2 at = copy_at(form, 0);
    x.start += at.x * x.next_line + at.y * x.next_step;
    return x;
}

// Starts to copy the next slice, of which `steps` exist. Unless it is `whole`, what lies past an edge becomes zero.
INLINE void copy_slice(__local real *slice, Operand *feed, Form form, int steps, const bool whole) {
    const __global real *from = feed->start;
    #pragma unroll
    for (int across = 0; across < breadth(form); across += spacing(form)) {
        int2 at = copy_at(form, across), left = (int2)(feed->lines, steps) - at;
        int count = min(left.x, left.y) > 0 ? min(form.by_steps ? left.y : left.x, form.chunk) : 0;
        __local real *to = slice + place_of(form, at.x, at.y);
        if (has_copy(form, at)) {
            if (whole) copy_async(to, from, form.chunk * sizeof(real));
            else copy_async_padded(to, from, form.chunk * sizeof(real), count * sizeof(real));
        }
        from += spacing(form) * (form.by_steps ? feed->next_line : feed->next_step);
    }
    feed->start += DEPTH * feed->next_step;
}

// An even line and the next, at one step. The place is `at` plus the constant `beyond`, of whole squares and steps of
// four. What the XOR leaves alone is added last, so that it costs no register.
INLINE real2 load_pair(const __local real *slice, Form form, int2 at, int2 beyond) {
    if (form.by_steps) {
        slice += beyond.x * DEPTH;
        return (real2)(slice[place_of(form, at.x, at.y + beyond.y)], slice[place_of(form, at.x + 1, at.y + beyond.y)]);
    }
    slice += beyond.y * form.room + beyond.x / BANK_ELEMENTS * BANK_ELEMENTS;
    return *(const __local real2 *)(slice + place_of(form, at.x + beyond.x % BANK_ELEMENTS, at.y));
}
