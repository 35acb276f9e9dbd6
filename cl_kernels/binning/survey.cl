// Counts the values that are present, and finds the first that cannot be used. A work-item takes a row at a time.
#include "binning/values.h"
#include "include/group.h"

INLINE long add_long(long a, long b) { return a + b; }
DEFINE_GROUP_FOLD(group_count, long, add_long)

INLINE bool is_category(real x) { return x >= 0 && x < CATEGORY_LIMIT && x == (int)x; }

/// The values that are present in some rows, the most in one row, and the place of the first bad one when
/// `[x | y | weights]` is read by rows, or the greatest `long`.
typedef struct { long present, longest, bad; } Findings;

// Each group takes `share` rows, and writes a column of `findings`.
KERNEL void survey(long share, real missing, MATRIX(const int, limits), MATRIX(const real, x), MATRIX(const real, y),
                   MATRIX(const real, weights), MATRIX(long, findings)) {
    __local long scratch[GROUP];
    long present = 0, longest = 0, bad = LONG_MAX, width = COLS(x) + COLS(y) + 1;
    FOR_SHARE(i, GROUP_ID * share, min(ROWS(x), (GROUP_ID + 1) * share)) {
        long length = 0;
        for (long j = 0; j < COLS(x); j++) {
            real value = AT(x, i, j);
            int limit = ITEM(limits, j);
            length += is_present(value, missing, limit);
            bool is_good = limit == 0 ? fabs(value) < INFINITY : is_category(value);
            if (!is_good && !is_missing(value, missing)) bad = min(bad, i * width + j);
        }
        for (long k = 0; k < COLS(y); k++) {
            if (!isfinite(AT(y, i, k))) bad = min(bad, i * width + COLS(x) + k);
        }
        if (LENGTH(weights) > 0 && !(ITEM(weights, i) >= 0 && ITEM(weights, i) < INFINITY)) {
            bad = min(bad, (i + 1) * width - 1);
        }
        present += length;
        longest = max(longest, length);
    }
    present = group_count(present, scratch);
    longest = -group_first(-longest, scratch);
    bad = group_first(bad, scratch);
    if (LOCAL_ID > 0) return;
    RECORD(Findings, findings, GROUP_ID) = (Findings){present, longest, bad};
}
