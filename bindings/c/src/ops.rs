//! Fills, copies and reductions.

use clflow::ops::{self, Reduction};
use clflow::{Real, random};

use crate::cl_event;
use crate::handle::Handle;
use crate::matrix::Matrix;
use crate::status::{Result, Status, unknown};

/// Reductions.
pub const CLFLOW_SUM: u32 = 1;
pub const CLFLOW_SUM_OF_SQUARES: u32 = 2;
pub const CLFLOW_MEAN: u32 = 3;
pub const CLFLOW_MIN: u32 = 4;
pub const CLFLOW_MAX: u32 = 5;

fn reduction_of(code: u32) -> Result<Reduction> {
    match code {
        CLFLOW_SUM => Ok(Reduction::Sum),
        CLFLOW_SUM_OF_SQUARES => Ok(Reduction::SumOfSquares),
        CLFLOW_MEAN => Ok(Reduction::Mean),
        CLFLOW_MIN => Ok(Reduction::Min),
        CLFLOW_MAX => Ok(Reduction::Max),
        _ => Err(unknown("reduction", code)),
    }
}

/// Sets every element of Y to `value`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_fill(
    handle: *mut Handle,
    y: *const Matrix,
    value: f64,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [y], |call, T| {
        ops::fill(call.queue, y.matrix_mut()?, T::from_f64(value), &[&call.ready])
    })
}

/// Y = X, whatever their strides.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_copy(
    handle: *mut Handle,
    x: *const Matrix,
    y: *const Matrix,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [x, y], |call, T| {
        ops::copy(call.queue, x.matrix()?, y.matrix_mut()?, &[&call.ready])
    })
}

/// Reduces all of A to the scalar `out`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_reduce(
    handle: *mut Handle,
    reduction: u32,
    a: *const Matrix,
    out: *const Matrix,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [a, out], |call, T| {
        let (reduction, a) = (reduction_of(reduction)?, a.matrix()?);
        call.into_scalar(out.scalar_mut()?, |queue, out, deps| ops::reduce(queue, reduction, a, out, deps))
    })
}

/// Reduces column j of A to element j of the vector `out`. For its rows, transpose A.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_reduce_cols(
    handle: *mut Handle,
    reduction: u32,
    a: *const Matrix,
    out: *const Matrix,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [a, out], |call, T| {
        ops::reduce_cols(call.queue, reduction_of(reduction)?, a.matrix()?, out.vector_mut()?, &[&call.ready])
    })
}

/// Fills A, row by row, with the handle's next values from `low` up to but not including `high`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_random_uniform(
    handle: *mut Handle,
    low: f64,
    high: f64,
    a: *const Matrix,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [a], |call, T| {
        let (low, high) = (T::from_f64(low), T::from_f64(high));
        random::uniform(call.queue, call.generator, low, high, a.matrix_mut()?, &[&call.ready])
    })
}

/// Fills A, row by row, with the handle's next normal values.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_random_normal(
    handle: *mut Handle,
    mean: f64,
    deviation: f64,
    a: *const Matrix,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [a], |call, T| {
        let (mean, deviation) = (T::from_f64(mean), T::from_f64(deviation));
        random::normal(call.queue, call.generator, mean, deviation, a.matrix_mut()?, &[&call.ready])
    })
}
