// Sums of gradients and hessians in each bin. They are made in 64-bit fixed point, so their order does not matter.
//
// `rows` lists the rows, unless `all_rows`. A group takes `share` of them. A bin's two sums are four words, low first.
#include "binning/page.h"
#include "include/group.h"

/// The bins that a group holds in local memory.
#define WINDOW 2048

#define SUBSET \
    long share, flag all_rows, MATRIX(const uint, rows), MATRIX(const real, gradients), MATRIX(const real, hessians)
#define FOR_SUBSET(k, part) \
    FOR_SHARE(k, (part) * share, min(all_rows ? LENGTH(gradients) : LENGTH(rows), ((part) + 1) * share))
#define ROW(k) (all_rows ? (k) : ITEM(rows, k))

// Each group's sums of magnitudes, in a column of `sizes`. NaN if it has a row that does not exist.
KERNEL void measure_terms(SUBSET, MATRIX(real, sizes)) {
    __local real scratch[GROUP];
    real2 size = 0;
    FOR_SUBSET(k, GROUP_ID) {
        long i = ROW(k);
        size += i < LENGTH(gradients) ? fabs((real2)(ITEM(gradients, i), ITEM(hessians, i))) : (real2)NAN;
    }
    size.x = group_sum(size.x, scratch);
    size.y = group_sum(size.y, scratch);
    if (LOCAL_ID == 0) AT(sizes, 0, GROUP_ID) = size.x, AT(sizes, 1, GROUP_ID) = size.y;
}

// The power of two that brings each sum of magnitudes under 2^62, as two factors so that neither overflows. NaN if
// there is none. Two groups.
KERNEL void choose_units(MATRIX(const real, sizes), MATRIX(real, units)) {
    __local real scratch[GROUP];
    real size = 0;
    FOR_SHARE(part, 0, COLS(sizes)) size += AT(sizes, GROUP_ID, part);
    size = group_sum(size, scratch);
    int exponent = size > 0 && isfinite(size) ? 61 - ilogb(size) : 0;
    if (LOCAL_ID > 0) return;
    AT(units, 0, GROUP_ID) = isfinite(size) ? ldexp((real)1, exponent / 2) : NAN;
    AT(units, 1, GROUP_ID) = ldexp((real)1, exponent - exponent / 2);
}

#define FIXED(x, which) convert_long_sat(rint((x) * AT(units, 0, which) * AT(units, 1, which)))

// OpenCL 1.2 has only 32-bit atomics, so the carry is passed on by hand.
#define DEFINE_ADD(name, space)                                                      \
    INLINE void name(space uint *sum, long x) {                                      \
        uint low = x, high = (uint)(x >> 32) + (atomic_add(sum, low) + low < low);   \
        if (high != 0) atomic_add(sum + 1, high);                                    \
    }
DEFINE_ADD(add_global, __global)
#if GROUP == 1
INLINE void add_local(__local uint *sum, long x) { *(__local long *)sum += x; }
#else
DEFINE_ADD(add_local, __local)
#endif

// Adds to the zeroed `sums`, a window of the bins at a time. Each share of the rows has a group for each window.
KERNEL void sum_windows(SUBSET, Packing packing, MATRIX(const uint, page), MATRIX(const int, offsets),
                        MATRIX(const real, units), MATRIX(uint, sums)) {
    __local uint window[4 * WINDOW] __attribute__((aligned(8)));
    int bins = COLS(sums), windows = (bins + WINDOW - 1) / WINDOW, features = LENGTH(offsets) - 1;
    int first = (int)GROUP_ID % windows * WINDOW, count = min(WINDOW, bins - first);
    int from = packing.is_positional ? feature_of(&VALUE(offsets), features, first) : 0;
    int to = packing.is_positional ? feature_of(&VALUE(offsets), features, first + count - 1) + 1 : packing.stride;
    FOR_SHARE(word, 0, 4 * count) window[word] = 0;
    sync_local();
    FOR_SUBSET(k, (int)GROUP_ID / windows) {
        long i = ROW(k);
        if (i >= LENGTH(gradients)) continue;
        long gradient = FIXED(ITEM(gradients, i), 0), hessian = FIXED(ITEM(hessians, i), 1);
        for (int j = from; j < to; j++) {
            uint entry = entry_at(packing, &VALUE(page), i * packing.stride + j);
            uint bin = entry + (packing.is_positional ? ITEM(offsets, j) : 0) - first;
            if (entry == packing.absent || bin >= count) continue;
            add_local(window + 4 * bin, gradient);
            add_local(window + 4 * bin + 2, hessian);
        }
    }
    sync_local();
    FOR_SHARE(sum, 0, 2 * count) {
        long total = upsample((int)window[2 * sum + 1], window[2 * sum]);
        if (total != 0) add_global(&AT(sums, 0, first) + 2 * sum, total);
    }
}

// The same with no windows, for rows that touch too few of them to repay it.
KERNEL void sum_directly(SUBSET, Packing packing, MATRIX(const uint, page), MATRIX(const int, offsets),
                         MATRIX(const real, units), MATRIX(uint, sums)) {
    FOR_SUBSET(k, GROUP_ID) {
        long i = ROW(k);
        if (i >= LENGTH(gradients)) continue;
        long gradient = FIXED(ITEM(gradients, i), 0), hessian = FIXED(ITEM(hessians, i), 1);
        for (int j = 0; j < packing.stride; j++) {
            uint entry = entry_at(packing, &VALUE(page), i * packing.stride + j);
            if (entry == packing.absent) continue;
            long bin = entry + (packing.is_positional ? ITEM(offsets, j) : 0);
            add_global(&AT(sums, 0, bin), gradient);
            add_global(&AT(sums, 2, bin), hessian);
        }
    }
}

// A work-item for each sum.
KERNEL void convert_sums(MATRIX(const uint, sums), MATRIX(const real, units), MATRIX(real, out)) {
    long bin = GLOBAL_ID / 2, which = GLOBAL_ID % 2;
    if (bin >= ROWS(out)) return;
    long total = upsample((int)AT(sums, 2 * which + 1, bin), AT(sums, 2 * which, bin));
    AT(out, bin, which) = (real)total / AT(units, 0, which) / AT(units, 1, which);
}
