// Householder reflectors, for data of about unit size. One is I - v·vᵀ, where ‖v‖² is 2 or v is zero.
#include "lapack/number.h"

// The reflector v = (x - coupling·e₁)·scale, which takes x to coupling·e₁.
typedef struct { number coupling, scale; } Reflection;

// x is `head`, and then a tail with these squares. A tail under ε² is dropped: that is far within the matrix's
// rounding, and the squares of any other cannot have underflowed.
INLINE Reflection reflection_of(number head, number tail_squares) {
    number coupling = -copysign(sqrt(fma(head, head, tail_squares)), head);
    real least = square(square(EPSILON));
    Reflection r = {PICK(tail_squares > least, coupling, head),
                    PICK(tail_squares > least, 1 / sqrt(coupling * (coupling - head)), 0)};
    return r;
}

// v's first element.
INLINE number reflector_head(Reflection r, number head) { return (head - r.coupling) * r.scale; }

// vᵀy, from y's first element and the product of the tails of x and y.
INLINE number along_reflector(Reflection r, number head, number first, number tails) {
    return fma(head - r.coupling, first, tails) * r.scale;
}
