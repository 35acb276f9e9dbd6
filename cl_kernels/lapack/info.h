// The codes that factorisations leave in `info`. Cholesky's are positive.

/// The `info` of a matrix with NaN or infinity.
#define INFO_NOT_FINITE (-1)
/// The `info` of an iteration that did not converge.
#define INFO_NOT_CONVERGED (-2)
/// The `info` of a matrix whose first pivot is zero. It is k less for pivot k.
#define INFO_SINGULAR (-3)
