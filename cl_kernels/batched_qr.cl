// The program behind the QR of stacks of small matrices.
#include "batched/qr.cl"
