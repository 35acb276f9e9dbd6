// From elements of any type to unsigned keys, and back. An element is a row of one or two `words`, the low one first.
#include "include/scan.h"

/// How an element's bits are read.
ENUM(Encoding) { ENCODING_UNSIGNED, ENCODING_SIGNED, ENCODING_FLOAT };

// Word `word` of an unsigned number that sorts as the element does. Zeros are equal, and NaN comes last.
KERNEL void take_keys(long share, Encoding encoding, int word, MATRIX(const uint, words), MATRIX(const uint, order),
                      MATRIX(uint, keys)) {
    OPEN_SHARE(share, LENGTH(keys));
    bool is_long = COLS(words) == 2;
    ulong sign = 1UL << (is_long ? 63 : 31), infinity = is_long ? 0x7ff0000000000000UL : 0x7f800000UL;
    FOR_SHARE(i, first, end) {
        long row = IN_ORDER(order, i);
        ulong key = (is_long ? (ulong)AT(words, row, 1) << 32 : 0) | AT(words, row, 0), magnitude = key & (sign - 1);
        if (encoding == ENCODING_SIGNED) key ^= sign;
        if (encoding == ENCODING_FLOAT)
            key = magnitude > infinity ? ULONG_MAX : key & sign ? sign - magnitude : sign + magnitude;
        ITEM(keys, i) = key >> 32 * word;
    }
}

// With no columns in `words`, each row gets its own index.
KERNEL void gather_words(long share, MATRIX(const uint, words), MATRIX(const uint, order), MATRIX(uint, out)) {
    OPEN_SHARE(share, ROWS(out));
    for (int j = 0; j < COLS(out); j++)
        FOR_SHARE(i, first, end) {
            long row = IN_ORDER(order, i);
            AT(out, i, j) = COLS(words) > 0 ? AT(words, row, j) : j == 0 ? row : 0;
        }
}

// Each share's largest key plus 1. UINT_MAX does not count.
KERNEL void bound_keys(long share, MATRIX(const uint, keys), MATRIX(uint, bounds)) {
    __local uint found;
    OPEN_SHARE(share, LENGTH(keys));
    if (LOCAL_ID == 0) found = 0;
    sync_local();
    uint bound = 0;
    #pragma unroll 4
    FOR_SHARE(i, first, end) bound = max(bound, ITEM(keys, i) + 1);
    atomic_max(&found, bound);
    sync_local();
    if (LOCAL_ID == 0) ITEM(bounds, GROUP_ID) = found;
}
