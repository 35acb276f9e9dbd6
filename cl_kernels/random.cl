// Fills a matrix from Philox4x32-10 (Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3").
//
// The elements are numbered row by row, whatever their layout. Block b of the stream makes the PER_BLOCK elements from
// b·PER_BLOCK on. A work-item takes one block within one row, so no value depends on the launch's shape.
#pragma OPENCL FP_CONTRACT OFF
#include "include/real.h"
#include "include/tiles.h"

#define PER_BLOCK (128 / REAL_BITS)

typedef struct { ulong seed, stream, position; } Generator;

INLINE uint4 philox(Generator g, ulong block) {
    ulong count = g.position + block;
    uint4 x = (uint4)((uint)count, (uint)(count >> 32), (uint)g.stream, (uint)(g.stream >> 32));
    uint2 key = (uint2)((uint)g.seed, (uint)(g.seed >> 32));
    #pragma unroll
    for (int round = 0; round < 10; round++, key += (uint2)(0x9E3779B9u, 0xBB67AE85u)) {
        ulong p = 0xD2511F53ul * x.s0, q = 0xCD9E8D57ul * x.s2;
        x = (uint4)((uint)(q >> 32) ^ x.s1 ^ key.x, (uint)q, (uint)(p >> 32) ^ x.s3 ^ key.y, (uint)p);
    }
    return x;
}

#if REAL_BITS == 64
#define PI M_PI
typedef double2 Block;
// The top 53 bits of each two words, the second word the higher, over 2^53.
INLINE Block uniforms(uint4 x) {
    return convert_double2((ulong2)(upsample(x.y, x.x), upsample(x.w, x.z)) >> 11) * 0x1p-53;
}
#else
#define PI M_PI_F
typedef float4 Block;
// The top 24 bits of each word, over 2^24.
INLINE Block uniforms(uint4 x) { return convert_float4(x >> 8) * 0x1p-24f; }
#endif

// Box and Muller's transform, for a `level` in (0, 1] and a `turn` in [0, 1).
INLINE real2 normal_pair(real level, real turn) {
    real angle = 2 * PI * (turn - (real)0.5f);
    return sqrt(-2 * log(level)) * (real2)(cos(angle), sin(angle));
}

INLINE Block normals(uint4 x) {
    Block u = uniforms(x);
#if REAL_BITS == 64
    return normal_pair(1 - u.x, u.y);
#else
    // All 32 bits take the tails to 6.7 deviations.
    float2 levels = ((float2)(x.x, x.z) + 0.5f) * 0x1p-32f;
    float2 first = normal_pair(levels.x, u.s1), second = normal_pair(levels.y, u.s3);
    return (float4)(first.x, first.y, second.x, second.y);
#endif
}

// The tiles cover rows by blocks if `down`, and otherwise blocks by rows, so that neighbours write side by side. No row
// meets more blocks than `across`.
#define DRAW Tiles tiles, flag down, long across, Generator generator

// Stores `make`, an expression of the `words` of a block, in each block's elements.
#define FILL(type, vector, a, make)                                                       \
    FOR_EACH_OF(near, far, down ? ROWS(a) : across, down ? across : ROWS(a), tiles) {     \
        long i = down ? near : far, block = i * COLS(a) / PER_BLOCK + (down ? far : near);\
        long j = block * PER_BLOCK - i * COLS(a);                                         \
        if (j >= COLS(a)) continue;                                                       \
        uint4 words = philox(generator, block);                                           \
        union { vector all; type at[sizeof(vector) / sizeof(type)]; } values = {make};    \
        _Pragma("unroll") for (int e = 0; e < PER_BLOCK; e++)                             \
            if (0 <= j + e && j + e < COLS(a)) AT(a, i, j + e) = values.at[e];            \
    }

KERNEL void fill_bits(DRAW, MATRIX(uint, a)) { FILL(uint, uint4, a, words) }

// One rounding, so every device agrees. `top` is the number just below low + width, which rounding could reach.
KERNEL void fill_uniform(real low, real width, real top, DRAW, MATRIX(real, a)) {
    FILL(real, Block, a, fmin(fma(uniforms(words), (Block)width, (Block)low), top))
}

KERNEL void fill_normal(real mean, real deviation, DRAW, MATRIX(real, a)) {
    FILL(real, Block, a, fma(normals(words), (Block)deviation, (Block)mean))
}
