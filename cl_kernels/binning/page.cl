// Writing and reading the page. A group takes `share` rows, and a work-item one at a time.
#include "binning/page.h"

// Bits on their way to the page. Only the words at a row's ends are shared with other rows.
typedef struct { __global uint *word; ulong held; int count; bool is_shared; } Writer;

INLINE void put(Writer *writer, uint entry, int bits) {
    writer->held |= (ulong)entry << writer->count;
    writer->count += bits;
    if (writer->count < 32) return;
    if (writer->is_shared) atomic_or(writer->word, (uint)writer->held);
    else *writer->word = (uint)writer->held;
    *writer = (Writer){writer->word + 1, writer->held >> 32, writer->count - 32, false};
}

// Bins x into the rows of the zeroed page from `first_row` on.
KERNEL void pack(long share, Packing packing, long first_row, real missing, MATRIX(const int, limits),
                 MATRIX(const int, offsets), MATRIX(const real, cuts), MATRIX(const real, x), MATRIX(uint, page)) {
    FOR_SHARE(i, GROUP_ID * share, min(ROWS(x), (GROUP_ID + 1) * share)) {
        long bit = (first_row + i) * packing.stride * packing.bits;
        Writer writer = {&ITEM(page, bit >> 5), 0, bit & 31, (bit & 31) > 0};
        int written = 0;
        for (long j = 0; j < COLS(x) && written < packing.stride; j++) {
            real value = AT(x, i, j);
            int first = ITEM(offsets, j);
            bool is_there = is_present(value, missing, ITEM(limits, j));
            if (!is_there && !packing.is_positional) continue;
            int bin = first_above(&ITEM(cuts, first), ITEM(offsets, j + 1) - first, value);
            put(&writer, !is_there ? packing.absent : packing.is_positional ? bin : first + bin, packing.bits);
            written++;
        }
        for (; written < packing.stride; written++) put(&writer, packing.absent, packing.bits);
        if (writer.count > 0) atomic_or(writer.word, (uint)writer.held);
    }
}

// Gives the rows from `first_row` on as each feature's own bin, or -1.
KERNEL void unpack(long share, Packing packing, long first_row, MATRIX(const int, offsets), MATRIX(const uint, page),
                   MATRIX(int, bins)) {
    FOR_SHARE(i, GROUP_ID * share, min(ROWS(bins), (GROUP_ID + 1) * share)) {
        for (long j = 0; j < COLS(bins); j++) AT(bins, i, j) = -1;
        for (int k = 0; k < packing.stride; k++) {
            uint entry = entry_at(packing, &VALUE(page), (first_row + i) * packing.stride + k);
            if (entry == packing.absent) continue;
            int j = packing.is_positional ? k : feature_of(&VALUE(offsets), COLS(bins), entry);
            AT(bins, i, j) = packing.is_positional ? entry : entry - ITEM(offsets, j);
        }
    }
}
