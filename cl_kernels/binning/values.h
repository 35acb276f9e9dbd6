// What counts as a value, and searching sorted ones.
#include "include/real.h"

/// Categories are below this, so that f32 holds each exactly.
#define CATEGORY_LIMIT 16777216

// `limit` is 0 for a numeric feature. For a categorical one it is the number of categories that have bins, and a later
// one counts as missing.
INLINE bool is_missing(real x, real missing) { return isnan(x) || x == missing; }
INLINE bool is_present(real x, real missing, int limit) { return !is_missing(x, missing) && (limit == 0 || x < limit); }

// Sets `found` to the first index in from..to where `holds`, an expression of the index `at`, is true; or to `to`. Once
// true, it must stay so.
#define BISECT(found, from, to, holds)                 \
    do {                                               \
        int low_ = (from), count_ = (to) - low_;       \
        while (count_ > 0) {                           \
            int half_ = count_ >> 1, at = low_ + half_; \
            low_ += (holds) ? 0 : count_ - half_;      \
            count_ = half_;                            \
        }                                              \
        found = low_;                                  \
    } while (0)

// The same, in fewer steps if the index is near `from`.
#define GALLOP(found, from, to, holds)                                       \
    do {                                                                     \
        int near_ = (from), at = near_;                                      \
        for (int leap_ = 1; at < (to) && !(holds); at += leap_, leap_ *= 4) near_ = at + 1; \
        int far_ = min(at, (to));                                            \
        BISECT(found, near_, far_, holds);                                   \
    } while (0)

INLINE int count_below(const __global real *values, int length, real x) {
    int count;
    BISECT(count, 0, length, values[at] >= x);
    return count;
}

// The first of the `bounds` that is above x, as the last one is. Each step picks one of four by adding up comparisons.
// A CPU's compiler would make a branch of a single one, and half of those are mispredicted.
INLINE int first_above(const __global real *bounds, int length, real x) {
    int first = 0, last = length - 1;
    for (int shift = (31 - clz(last | 1)) & ~1; shift >= 0; shift -= 2) {
        int passed = 0;
        #pragma unroll
        for (int k = 1; k < 4; k++) passed += bounds[min(first + (k << shift) - 1, last)] <= x;
        first += passed << shift;
    }
    return first;
}
