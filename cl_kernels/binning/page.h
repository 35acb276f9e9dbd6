// The packed page. Row i's entries are numbers i·stride on, and entry e takes `bits` bits from bit e·bits, counted from
// the low end of each 32-bit word.
#include "binning/values.h"

/// If `is_positional`, entry j is feature j's own bin. Otherwise a row lists its bins, numbered through all of the
/// features. `absent` marks a missing value, or pads a short row. It is all ones if every place holds a value.
typedef struct { int stride, bits; flag is_positional; uint absent; } Packing;

// The page ends with a spare word.
INLINE uint entry_at(Packing packing, const __global uint *page, long entry) {
    long bit = entry * packing.bits;
    return upsample(page[(bit >> 5) + 1], page[bit >> 5]) >> (bit & 31) & ((1u << packing.bits) - 1);
}

// The feature that has `bin`. `offsets` has each one's first.
INLINE int feature_of(const __global int *offsets, int features, int bin) {
    int feature;
    BISECT(feature, 0, features - 1, offsets[at + 1] > bin);
    return feature;
}
