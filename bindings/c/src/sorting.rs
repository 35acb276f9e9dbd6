//! Sorting, and sums by segment.

use clflow::ops;

use crate::cl_event;
use crate::handle::Handle;
use crate::matrix::{Buffers, Matrix};
use crate::status::Status;

/// Sorts a vector of real numbers in ascending order, with NaN last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_sort(
    handle: *mut Handle,
    x: *const Matrix,
    sorted: *const Matrix,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [x, sorted], |call, T| {
        ops::sort(call.queue, x.vector()?, sorted.vector_mut()?, &[&call.ready])
    })
}

/// The CLFLOW_I64 `indices` that would sort it. Equal elements keep their order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_argsort(
    handle: *mut Handle,
    x: *const Matrix,
    indices: *const Matrix,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [x], |call, T| {
        // SAFETY: the pointer is null or valid.
        let mut indices = unsafe { Buffers::<i64>::new(call.queue.context()).take("indices", indices) }?;
        ops::argsort(call.queue, x.vector()?, indices.vector_mut()?, &[&call.ready])
    })
}

/// Row s of `out` gets the sum of the rows of A whose CLFLOW_U32 element of `segments` is s, in a fixed order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_segmented_sum(
    handle: *mut Handle,
    a: *const Matrix,
    segments: *const Matrix,
    out: *const Matrix,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [a, out], |call, T| {
        // SAFETY: the pointer is null or valid.
        let segments = unsafe { Buffers::<u32>::new(call.queue.context()).take("segments", segments) }?;
        ops::segmented_sum(call.queue, a.matrix()?, segments.vector()?, out.matrix_mut()?, &[&call.ready])
    })
}
