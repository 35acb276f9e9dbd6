// Quantile sketches, the packed page and its histograms.
#include "include/pair.h"
#include "binning/survey.cl"
#include "binning/gather.cl"
#if GROUP == 1
#include "binning/sort/cpu.cl"
#else
#include "binning/sort/gpu.cl"
#endif
#include "binning/sketch.cl"
#include "binning/cuts.cl"
#include "binning/page.cl"
#include "binning/histogram.cl"
