// The Gram matrix of a wide batch in its frame, on NVIDIA's matrix units: gemm's loop, with each slice framed as it
// arrives. Its `real` is the data's type, and it takes no weights.
#include "stats/wide/multiply.cl"
