// The program behind the QR factorisation.
#include "lapack/qr/column.cl"
#include "lapack/qr/ends.cl"
