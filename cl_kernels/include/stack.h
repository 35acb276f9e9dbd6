// How a stack of equally shaped matrices reaches a kernel.
#include "include/real.h"

/// Element (i, j) of member k is at `offset + k * next + i * row_stride + j * col_stride`.
typedef struct { long offset, count, rows, cols, next, row_stride, col_stride; } StackLayout;

// `all` covers every member.
#define MATRICES(qualifier, a) MATRIX(qualifier real, a##_all), StackLayout a##_members
#define PASS_STACK(a) PASS(a##_all), a##_members
#define PLACE_IN(layout, k, i, j) \
    ((layout).offset + (k) * (layout).next + (i) * (layout).row_stride + (j) * (layout).col_stride)
#define MEMBER(a, k, i, j) a##_all_data[PLACE_IN(a##_members, k, i, j)]
