// Forward substitution on a CPU, for a strip of right-hand sides at a time, one in each lane of a few vectors.
#include "blas/leaf.h"
#include "include/cpu.h"

// Enough independent sums to hide a multiplication's latency.
#define STRIP_VECTORS 8
#define STRIP (STRIP_VECTORS * VECTOR)

// Right-hand sides: element i of side s is `start[i * next_step + s * next_side]`.
typedef struct { __global real *start; long next_step, next_side; } Sides;

INLINE void substitute_strip(const __local real *triangle, int n, __local real *strip) {
    for (int i = 0; i < n; i++) {
        realv rest[STRIP_VECTORS];
        #pragma unroll
        for (int v = 0; v < STRIP_VECTORS; v++) rest[v] = load_vector(strip + i * STRIP + v * VECTOR);
        for (int k = 0, at = i; k < i; at += LEAF - ++k)
            #pragma unroll
            for (int v = 0; v < STRIP_VECTORS; v++)
                rest[v] = fma((realv)-triangle[at], load_vector(strip + k * STRIP + v * VECTOR), rest[v]);
        #pragma unroll
        for (int v = 0; v < STRIP_VECTORS; v++)
            store_vector(rest[v] / triangle[packed(i, i)], strip + i * STRIP + v * VECTOR);
    }
}

// Solves L·X = alpha·B in place, for this group's share of `count` sides. `strip` holds LEAF × STRIP values.
INLINE void substitute(const __local real *triangle, int n, real alpha, Sides b, long count, __local real *strip) {
    for (long first = GROUP_ID * STRIP; first < count; first += GROUP_COUNT * STRIP) {
        __global real *x = b.start + first * b.next_side;
        int width = min((long)STRIP, count - first);
        bool contiguous = b.next_side == 1 && width == STRIP;
        // Either way, memory is read in its own order, since a stride can put a whole row in one set of the cache.
        if (contiguous)
            for (int i = 0; i < n; i++)
                for (int s = 0; s < STRIP; s++) strip[i * STRIP + s] = alpha * x[i * b.next_step + s];
        else
            for (int s = 0; s < STRIP; s++)
                for (int i = 0; i < n; i++)
                    strip[i * STRIP + s] = s < width ? alpha * x[i * b.next_step + s * b.next_side] : 0;
        substitute_strip(triangle, n, strip);
        if (contiguous)
            for (int i = 0; i < n; i++)
                for (int s = 0; s < STRIP; s++) x[i * b.next_step + s] = strip[i * STRIP + s];
        else
            for (int s = 0; s < width; s++)
                for (int i = 0; i < n; i++) x[i * b.next_step + s * b.next_side] = strip[i * STRIP + s];
    }
}
