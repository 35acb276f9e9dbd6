// The kernel behind src/map. A map's program is this text, with two lists of the macros below as build options:
// PARAMETERS, of IN, OUT, NUMBER and RESULT; and STEPS, in which step n defines the value vn from earlier ones.
#include "include/cpu.h"
#include "include/group.h"
#include "map/lanes.h"
#include "map/functions.h"
#include "map/totals.h"

#define LOAD(n, a) lanes v##n = load_lanes(&AT(a##_array, i, j), ROW_STRIDE(a##_array), count);
#define ROW(n) lanes v##n = (real)i + LANE_NUMBERS;
#define COLUMN(n) lanes v##n = (real)j;
#define CONSTANT(n, c) lanes v##n = values.c##_number;
#define UNARY(n, f, x) lanes v##n = map_##f(v##x);
#define BINARY(n, f, x, y) lanes v##n = map_##f(v##x, v##y);
#define TERNARY(n, f, x, y, z) lanes v##n = map_##f(v##x, v##y, v##z);
#define STORE(a, x) store_lanes(v##x, &AT(a##_array, i, j), ROW_STRIDE(a##_array), count);
#define FOLD(r, f, x) r##_total = add_to_##f(r##_total, LANE_NUMBERS < (real)count ? v##x : (lanes)NO_##f);

// Its parameters vary, so it is declared in a way that gets no generated launcher.
#if GROUP == 1
#define KERNEL_WITH_LISTS CPU_KERNEL
#else
#define KERNEL_WITH_LISTS KERNEL
#endif

// PARAMETERS is expanded four times, with ARRAY, NUMBER and TOTAL defined anew for each.
#define IN(a) ARRAY(const real, a##_array)
#define OUT(a) ARRAY(real, a##_array)
#define RESULT(r, f) ARRAY(real, r##_result) TOTAL(r, f)

// Drivers spend time on every argument, so all but the buffers are one. Each column is cut into `down` pieces of LANES
// rows, and a group takes `share` pieces in a row.
#define ARRAY(type, a) ClflowLayout a##_layout;
#define NUMBER(c) real c##_number;
#define TOTAL(r, f)
struct MapValues { long rows, down, pieces, share; PARAMETERS };

// Element g of each result gets group g's total.
#undef ARRAY
#undef NUMBER
#define ARRAY(type, a) __global type *a##_data,
#define NUMBER(c)
KERNEL_WITH_LISTS void map(PARAMETERS const struct MapValues values) {
#undef ARRAY
#undef TOTAL
#define ARRAY(type, a) const ClflowLayout a##_layout = values.a##_layout;
#define TOTAL(r, f) Total r##_total = {(lanes)NO_##f, (lanes)0};
    PARAMETERS
    __local real scratch[GROUP];
    long down = values.down, first = GROUP_ID * values.share + LOCAL_ID;
    long end = min(values.pieces, (GROUP_ID + 1) * values.share);
    long piece = first % down, j = first / down, pieces_on = GROUP % down, cols_on = GROUP / down;
    for (long at = first; at < end; at += GROUP) {
        long i = piece * LANES;
        int count = min(values.rows - i, (long)LANES);
        STEPS
        piece += pieces_on;
        j += cols_on + (piece >= down);
        if (piece >= down) piece -= down;
    }
#undef ARRAY
#undef TOTAL
#define ARRAY(type, a)
#define TOTAL(r, f)                                \
    real r##_all = finish_##f(r##_total, scratch); \
    if (LOCAL_ID == 0) ITEM(r##_result, GROUP_ID) = r##_all;
    PARAMETERS
}
