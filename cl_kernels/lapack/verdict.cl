// What factorisations come to, and putting a triangle in its place.
#include "include/group.h"
#include "include/tiles.h"
#include "lapack/info.h"

// Sets `info` from the `sizes` of a factor's columns, and its `diagonal`. One group.
KERNEL void judge_factor(MATRIX(const real, sizes), MATRIX(const real, diagonal), MATRIX(int, info)) {
    __local long scratch[GROUP];
    long fault = LENGTH(diagonal);
    FOR_SHARE(j, 0, LENGTH(diagonal)) fault = ITEM(diagonal, j) == 0 ? min(fault, j) : fault;
    FOR_SHARE(j, 0, LENGTH(sizes)) fault = isfinite(ITEM(sizes, j)) ? fault : -1;
    fault = group_first(fault, scratch);
    if (LOCAL_ID == 0) VALUE(info) = fault < 0 ? INFO_NOT_FINITE : fault < LENGTH(diagonal) ? INFO_SINGULAR - fault : 0;
}

// Replaces `info` by `earlier`, if that is a failure.
KERNEL void keep_failure(MATRIX(const int, earlier), MATRIX(int, info)) {
    if (GLOBAL_ID == 0 && VALUE(earlier) != 0) VALUE(info) = VALUE(earlier);
}

/// The codes that one group searches for a failure.
#define FAILURE_RUN 4096

// The first code that is not 0 in each run, if there is one. A group for each.
KERNEL void first_failures(MATRIX(const int, codes), MATRIX(int, firsts)) {
    __local long scratch[GROUP];
    long end = min((GROUP_ID + 1) * FAILURE_RUN, LENGTH(codes)), first = end;
    FOR_SHARE(k, GROUP_ID * FAILURE_RUN, end) first = ITEM(codes, k) != 0 ? min(first, k) : first;
    first = group_first(first, scratch);
    if (LOCAL_ID == 0) ITEM(firsts, GROUP_ID) = first < end ? ITEM(codes, first) : 0;
}

KERNEL void copy_lower(Tiles tiles, flag strictly, MATRIX(const real, x), MATRIX(real, y)) {
    FOR_EACH(i, j, y, tiles) if (i >= j + strictly) AT(y, i, j) = AT(x, i, j);
}
