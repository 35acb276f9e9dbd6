// Updates each element of y from itself, a number alpha and the matching element of x.
#include "include/real.h"
#include "include/tiles.h"

ENUM(Operation) { ADD_MULTIPLE, MULTIPLY, DIVIDE, SCALE, SHIFT };

#define DEFINE_UPDATED(type)                                                  \
    INLINE type JOIN(updated_, type)(Operation how, real alpha, type x, type y) {   \
        switch (how) {                                                        \
        case ADD_MULTIPLE: return fma((type)alpha, x, y);                     \
        case MULTIPLY: return y * x;                                          \
        case DIVIDE: return y / x;                                            \
        case SCALE: return y * alpha;                                         \
        default: return y + alpha;                                            \
        }                                                                     \
    }
DEFINE_UPDATED(real)
DEFINE_UPDATED(real8)

INLINE void update_tile(Tiles tiles, Operation how, real alpha, MATRIX(const real, x), MATRIX(real, y)) {
#if GROUP == 1
    long bottom = min(ROWS(y), tile_row(tiles) + tiles.rows), right = min(COLS(y), tile_col(tiles) + tiles.cols);
    for (long j = tile_col(tiles); j < right; j++) {
        long i = tile_row(tiles);
        for (; ROW_STRIDE(y) == 1 && ROW_STRIDE(x) <= 1 && i + 8 <= bottom; i += 8) {
            real8 given = ROW_STRIDE(x) == 1 ? vload8(0, &AT(x, i, j)) : (real8)AT(x, i, j);
            vstore8(updated_real8(how, alpha, given, vload8(0, &AT(y, i, j))), 0, &AT(y, i, j));
        }
        for (; i < bottom; i++) AT(y, i, j) = updated_real(how, alpha, AT(x, i, j), AT(y, i, j));
    }
#else
    Owned own = owned_of(tiles, ROWS(y), COLS(y));
    union { real8 all; real at[OWNED]; } given = {(real8)1}, values = {(real8)1};
    FOR_OWNED(const real, at, e, x, own, given.at[e] = *at)
    FOR_OWNED(real, at, e, y, own, values.at[e] = *at)
    values.all = updated_real8(how, alpha, given.all, values.all);
    FOR_OWNED(real, at, e, y, own, *at = values.at[e])
#endif
}

// Some drivers leave the padding at a struct's end out of its size, so this has none.
typedef struct { ClflowLayout x, y; Tiles tiles; Operation how; real alpha; } Update;
