// All of the inline PTX. Only NVIDIA's compiler takes it. Needs COMPUTE_CAPABILITY: the major number, 8 or more.
#include "include/kernel.h"

// C += A·B on a warp's f64 matrix units, for a 16×4 A and a 4×8 B. With g = lane / 4 and t = lane % 4, a lane holds
//   a = A(g, t), A(g + 8, t)     b = B(t, g)     c = C(g, 2t), C(g, 2t + 1), C(g + 8, 2t), C(g + 8, 2t + 1).
INLINE void warp_multiply(double c[4], double2 a, double b) {
#if COMPUTE_CAPABILITY >= 9
    asm volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
                 : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3]) : "d"(a.x), "d"(a.y), "d"(b));
#else
    asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
                 : "+d"(c[0]), "+d"(c[1]) : "d"(a.x), "d"(b));
    asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
                 : "+d"(c[2]), "+d"(c[3]) : "d"(a.y), "d"(b));
#endif
}

// A 16×16 square of sums. Of each operand's 16 lines a lane holds 2g and 2g + 1, at step t of four. They serve as the
// instruction's rows g and g + 8, and as column g of two products, one for each parity. So a lane has two rows by four
// columns of the square.
typedef struct { double of[2][4]; } Square;

INLINE int lane_step(void) { return get_local_id(0) % 4; }
INLINE int2 lane_corner(void) { return (int2)(get_local_id(0) % 32 / 4 * 2, get_local_id(0) % 4 * 4); }

INLINE void multiply_square(Square *sums, double2 a, double2 b) {
    warp_multiply(sums->of[0], a, b.x);
    warp_multiply(sums->of[1], a, b.y);
}

INLINE double2 square_column(Square s, int col) {
    return (double2)(s.of[col % 2][col / 2], s.of[col % 2][col / 2 + 2]);
}

INLINE double4 square_row(Square s, int row) {
    return (double4)(s.of[0][2 * row], s.of[1][2 * row], s.of[0][2 * row + 1], s.of[1][2 * row + 1]);
}

// A work-group barrier that whole warps may reach from different places in the code, which OpenCL's own forbids.
INLINE void sync_warps(void) { asm volatile("bar.sync 0;" ::: "memory"); }

// Starts to copy 4, 8 or 16 bytes, aligned to their size, without passing them through registers.
INLINE void copy_async(__local void *to, const __global void *from, const int bytes) {
    uint address = (uint)(size_t)to;
    if (bytes == 4) asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" :: "r"(address), "l"(from) : "memory");
    if (bytes == 8) asm volatile("cp.async.ca.shared.global [%0], [%1], 8;" :: "r"(address), "l"(from) : "memory");
    if (bytes == 16) asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" :: "r"(address), "l"(from) : "memory");
}

// As `copy_async`, but reads only the first `present` bytes, and pads them with zeros.
INLINE void copy_async_padded(__local void *to, const __global void *from, const int bytes, int present) {
    uint address = (uint)(size_t)to;
    if (bytes == 4)
        asm volatile("cp.async.ca.shared.global [%0], [%1], 4, %2;"
                     :: "r"(address), "l"(from), "r"(present) : "memory");
    if (bytes == 8)
        asm volatile("cp.async.ca.shared.global [%0], [%1], 8, %2;"
                     :: "r"(address), "l"(from), "r"(present) : "memory");
    if (bytes == 16)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
                     :: "r"(address), "l"(from), "r"(present) : "memory");
}

// Closes a batch of the work-item's copies.
INLINE void commit_copies(void) { asm volatile("cp.async.commit_group;" ::: "memory"); }

// Waits for all but its latest `pending` batches.
#define AWAIT_COPIES(pending) asm volatile("cp.async.wait_group %0;" :: "n"(pending) : "memory")
