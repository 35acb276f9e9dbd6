// Each slot's normal equations at unit scale.
#include "models/groups/slots.h"
#include "models/groups/sums.cl"

// The chunks whose sums the group can use. It has none if bad offsets have kept any from finding it.
INLINE Span chunks_of(Span group, long g, long chunk, MATRIX(const long, owners)) {
    Span chunks = {group.start / chunk + 1, (group.end + chunk - 1) / chunk}, none = {0, 0};
    if (group.end - group.start <= chunk) return none;
    bool is_lost = false;
    #pragma unroll 8
    for (long c = chunks.start; c < chunks.end; c++) is_lost |= ITEM(owners, c) != g;
    return is_lost ? none : chunks;
}

// Adds the `chunks` to the `record`, in the units of the largest, which it leaves in the `frame`.
INLINE void add_chunks(__global real *record, __global GroupColumn *frame, BATCH, MATRIX(const real, records),
                       Span chunks) {
    FOR_SHARE(j, 0, WIDTH) {
        real top = EXPONENT_IN(record, j);
        #pragma unroll 8
        for (long c = chunks.start; c < chunks.end; c++) top = fmax(top, EXPONENT_IN(&AT(records, 0, c), j));
        frame[j].exponent = top == NO_SIZE ? 0 : top;
    }
    sync_global();
    for (int e = LOCAL_ID; e < WIDTH * WIDTH && chunks.start < chunks.end; e += GROUP) {
        int i = e / WIDTH, j = e - i * WIDTH, top = frame[i].exponent + frame[j].exponent;
        if (j > i) continue;
        real sum = ldexp(record[e], (int)(EXPONENT_IN(record, i) + EXPONENT_IN(record, j)) - top);
        #pragma unroll 4
        for (long c = chunks.start; c < chunks.end; c++) {
            const __global real *other = &AT(records, 0, c);
            sum += ldexp(other[e], (int)(EXPONENT_IN(other, i) + EXPONENT_IN(other, j)) - top);
        }
        record[e] = sum;
    }
    sync_global();
}

// The work-groups take the slots in turn. Each has a column of `stages`, and one of `sums` for a record. A slot gets
// its `equations` A, the same for Cholesky with ones for the constant features, and the `sides` [I | b | m].
KERNEL void form_groups(GROUP_SLOTS, long chunk, BATCH, MATRIX(const long, offsets), MATRIX(const int, count),
                        MATRIX(const real, records), MATRIX(const long, owners), MATRIX(real, stages),
                        MATRIX(real, sums), MATRICES(, equations), MATRICES(, factors), MATRICES(, sides)) {
    long slots = clamp((LENGTH(pending) > 0 ? VALUE(count) : LENGTH(offsets) - 1) - first, 0L, equations_members.count);
    if (GLOBAL_ID == 0) ITEM(counts, SLOTS_PLACE) = slots, ITEM(counts, SPECTRAL_PLACE) = 0;
    long slot = GROUP_ID;
    if (slot >= slots) return;
    sync_global();
    __global real *stage = &AT(stages, 0, GROUP_ID), *record = &AT(sums, 0, GROUP_ID);
    int features = COLS(x), ones = WIDTH - 1;
    do {
        Span group = span_of(PASS(offsets), GROUP_IN(slot), ROWS(x));
        Span chunks = chunks_of(group, GROUP_IN(slot), chunk, PASS(owners));
        Span head = {group.start, chunks.start < chunks.end ? chunks.start * chunk : group.end};
        __global GroupColumn *frame = FRAME_OF(slot);
        sum_piece(record, stage, centred, PASS_BATCH, group, head);
        add_chunks(record, frame, PASS_BATCH, PASS(records), chunks);

        real weight = SUM_IN(record, ones, ones), per_weight = centred ? 1 / weight : 0;
        real noise = RUN_NOISE * fmax((real)(group.end - group.start) / 65536, (real)1);
        FOR_SHARE(j, 0, ones) {
            real exponent = frame[j].exponent, uncentred = SUM_IN(record, j, j);
            real offset = SUM_IN(record, ones, j) * per_weight;
            real mean = ldexp(stage[j], (int)(frame[ones].exponent - exponent)) + offset;
            real excess = SUM_IN(record, ones, j) * offset;
            frame[j] = judged(mean, uncentred - excess, noise * (uncentred + excess), weight, j < features);
            frame[j].exponent = exponent;
        }
        sync_global();
        for (int e = LOCAL_ID; e < ones * features; e += GROUP) {
            int i = e / features, j = e - i * features;
            real excess = SUM_IN(record, ones, max(i, j)) * per_weight * SUM_IN(record, ones, min(i, j));
            real entry = (SUM_IN(record, max(i, j), min(i, j)) - excess) * (frame[i].unit * frame[j].unit);
            entry = isfinite(entry) ? entry : 0;
            if (i == features) {
                MEMBER(sides, slot, j, features) = frame[j].side = entry;
                MEMBER(sides, slot, j, ones) = frame[j].mean * frame[j].unit;
            } else {
                MEMBER(equations, slot, j, i) = entry, MEMBER(sides, slot, j, i) = i == j;
                MEMBER(factors, slot, j, i) = i == j && frame[j].unit == 0 ? 1 : entry;
            }
        }
        if (LOCAL_ID == 0) {
            long rows = ROWS_IN(record);
            #pragma unroll 8
            for (long c = chunks.start; c < chunks.end; c++) rows += (long)ROWS_IN(&AT(records, 0, c));
            for (int j = 0; j < ones; j++) rows = isfinite(frame[j].mean) ? rows : 0;
            WEIGHT_IN(frame, features) = weight, frame[ones].unit = weight > 0 ? rows : 0;
        }
        sync_global();
        slot += GROUP_COUNT;
    } while (slot < slots);
}
