// The program that factors a GPU's QR panels in registers.
#include "lapack/qr/held.cl"
