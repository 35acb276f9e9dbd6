// One step of the power method on A and on its inverse, side by side: column c of `to` is the matrix times column c of
// `from`, normalised. The `first` step starts from a fixed scatter of values instead. A group for each element.
#include "include/group.h"

INLINE real starting_value(long i) {
    uint bits = (uint)(i + 1) * 2654435761u;
    bits = (bits ^ bits >> 15) * 2246822519u;
    return (real)(bits >> 8) / (1 << 24) - 0.4f;
}

KERNEL void power_step(int first, MATRIX(const real, a), MATRIX(const real, inverse), MATRIX(const real, from), MATRIX(real, to)) {
    __local real scratch[GROUP];
    long j = GROUP_ID / 2, c = GROUP_ID % 2;
    real product = 0, squares = 0;
    FOR_SHARE(i, 0, ROWS(a)) {
        real x = first ? starting_value(i) : AT(from, i, c);
        product = fma(c == 0 ? AT(a, i, j) : AT(inverse, i, j), x, product);
        squares = fma(x, x, squares);
    }
    product = group_sum(product, scratch);
    squares = group_sum(squares, scratch);
    if (LOCAL_ID == 0) AT(to, j, c) = product / sqrt(squares);
}
