// What counts as a value, and searching sorted ones.
#include "include/real.h"

// Mirrors `CATEGORY_LIMIT` in src/binning/options.rs.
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

// How many of the sorted `values` are below x, and how many are not above it.
#define DEFINE_COUNT(name, space, beyond)                         \
    INLINE int name(const space real *values, int length, real x) { \
        int count;                                                \
        BISECT(count, 0, length, values[at] beyond x);            \
        return count;                                             \
    }
DEFINE_COUNT(count_below, __global, >=)
DEFINE_COUNT(count_up_to, __global, >)
