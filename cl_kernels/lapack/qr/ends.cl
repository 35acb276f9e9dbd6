// Into and out of the form that QR works in: columns of unit size, which become whole reflectors.
#include "include/group.h"
#include "include/tiles.h"
#include "lapack/info.h"

// Replaces each column's largest magnitude by its scale, or by NaN if that is not finite. One group.
KERNEL void choose_scales(MATRIX(real, scales), MATRIX(int, info)) {
    __local real scratch[GROUP];
    real faults = 0;
    FOR_SHARE(j, 0, LENGTH(scales)) {
        bool finite = isfinite(ITEM(scales, j));
        ITEM(scales, j) = finite ? unit_scale(ITEM(scales, j)) : NAN;
        faults += !finite;
    }
    faults = group_sum(faults, scratch);
    if (LOCAL_ID == 0) VALUE(info) = faults > 0 ? INFO_NOT_FINITE : 0;
}

KERNEL void copy_scaled(Tiles tiles, MATRIX(const real, a), MATRIX(const real, scales), MATRIX(real, work)) {
#if GROUP == 1
    FOR_EACH(i, j, a, tiles) AT(work, i, j) = AT(a, i, j) * ITEM(scales, j);
#else
    Owned own = owned_of(tiles, ROWS(a), COLS(a));
    real held[OWNED];
    FOR_OWNED(const real, from, e, a, own, held[e] = *from * ITEM(scales, own.j + e * own.across));
    FOR_OWNED(real, to, e, work, own, *to = held[e]);
#endif
}

// Moves what is above the diagonal to `r`, which has the diagonal already, and scales it back. These are the columns
// from `first` on.
KERNEL void take_triangle(Tiles tiles, long first, MATRIX(const real, scales), MATRIX(real, work), MATRIX(real, r)) {
    FOR_EACH(i, j, r, tiles) {
        AT(r, i, j) = i > first + j ? 0 : (i < first + j ? AT(work, i, j) : AT(r, i, j)) / ITEM(scales, j);
        if (i < first + j) AT(work, i, j) = 0;
    }
}

// To LAPACK's form, in which a reflector is I - tau·v·vᵀ and v starts with 1.
KERNEL void pack_reflectors(Tiles tiles, MATRIX(const real, reflectors), MATRIX(const real, r), MATRIX(real, a),
                            MATRIX(real, tau)) {
    FOR_EACH(i, j, a, tiles) {
        real head = i >= j ? AT(reflectors, j, j) : 0;
        AT(a, i, j) = i <= j ? AT(r, i, j) : head == 0 ? 0 : AT(reflectors, i, j) / head;
        if (i == j) ITEM(tau, j) = head * head;
    }
}

KERNEL void unpack_reflectors(Tiles tiles, MATRIX(const real, a), MATRIX(const real, tau), MATRIX(real, reflectors)) {
    FOR_EACH(i, j, reflectors, tiles) AT(reflectors, i, j) = i < j ? 0 : sqrt(ITEM(tau, j)) * (i > j ? AT(a, i, j) : 1);
}
