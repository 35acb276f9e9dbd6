// What every program starts with, users' too: how an array reaches a kernel.
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

/// Where a view's elements lie in its buffer. Everything counts elements.
typedef struct { long offset, rows, cols, row_stride, col_stride; } ClflowLayout;

#define MATRIX(type, a) __global type *a##_data, const ClflowLayout a##_layout
#define PASS(a) a##_data, a##_layout
#define ROWS(a) (a##_layout.rows)
#define COLS(a) (a##_layout.cols)
#define LENGTH(a) (a##_layout.rows)
#define ROW_STRIDE(a) (a##_layout.row_stride)
#define COL_STRIDE(a) (a##_layout.col_stride)
#define AT(a, i, j) a##_data[a##_layout.offset + (i) * a##_layout.row_stride + (j) * a##_layout.col_stride]
#define ITEM(a, i) a##_data[a##_layout.offset + (i) * a##_layout.row_stride]
#define VALUE(a) a##_data[a##_layout.offset]
