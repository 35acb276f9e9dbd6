//! Cholesky, triangles and the symmetric eigenproblem, and what `info` comes to.

use clflow::{Event, batched, lapack};

use crate::blas::diagonal;
use crate::call::enqueue;
use crate::cl_event;
use crate::handle::Handle;
use crate::matrix::{Buffers, Matrix, triangle};
use crate::status::Status;

/// Replaces the triangle `uplo` of A by its Cholesky factor. The CLFLOW_I32 scalar `info` becomes 0, or the number of
/// the pivot that failed, counted from 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_potrf(
    handle: *mut Handle,
    uplo: u32,
    a: *const Matrix,
    info: *const Matrix,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [a], |call, T| {
        // SAFETY: the pointer is null or valid.
        let mut info = unsafe { Buffers::<i32>::new(call.queue.context()).take("info", info) }?;
        let (uplo, a) = (triangle(uplo)?, a.matrix_mut()?);
        call.into_scalar(info.scalar_mut()?, |queue, info, deps| lapack::potrf(queue, uplo, a, info, deps))
    })
}

/// Solves A X = B in place of B, from the `factor` that `clflow_potrf` left.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_potrs(
    handle: *mut Handle,
    uplo: u32,
    factor: *const Matrix,
    b: *const Matrix,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [factor, b], |call, T| {
        lapack::potrs(call.queue, triangle(uplo)?, factor.matrix()?, b.matrix_mut()?, &[&call.ready])
    })
}

/// Replaces the `factor` that `clflow_potrf` left by that triangle of the inverse of A.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_potri(
    handle: *mut Handle,
    uplo: u32,
    factor: *const Matrix,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [factor], |call, T| {
        lapack::potri(call.queue, triangle(uplo)?, factor.matrix_mut()?, &[&call.ready])
    })
}

/// Leaves the ascending eigenvalues of the symmetric matrix in the triangle `uplo` of A in the vector `values`, and the
/// eigenvectors in the columns of A. The CLFLOW_I32 scalar `info` becomes 0, or -1 if A held NaN or infinity.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_syevd(
    handle: *mut Handle,
    uplo: u32,
    a: *const Matrix,
    values: *const Matrix,
    info: *const Matrix,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [a, values], |call, T| {
        // SAFETY: the pointer is null or valid.
        let mut info = unsafe { Buffers::<i32>::new(call.queue.context()).take("info", info) }?;
        let (uplo, a, values) = (triangle(uplo)?, a.matrix_mut()?, values.vector_mut()?);
        call.into_scalar(info.scalar_mut()?, |queue, info, deps| lapack::syevd(queue, uplo, a, values, info, deps))
    })
}

/// Replaces the triangle `uplo` of A by its inverse. `info` is as for `clflow_getrf`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_trtri(
    handle: *mut Handle,
    uplo: u32,
    diag: u32,
    a: *const Matrix,
    info: *const Matrix,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [a], [info], |call, T| {
        lapack::trtri(
            call.queue,
            triangle(uplo)?,
            diagonal(diag)?,
            a.matrix_mut()?,
            &mut info.scalar()?,
            &[&call.ready],
        )
    })
}

/// As `clflow_syevd`, for A x = value B x with a positive definite B, which is left as its Cholesky factor. `info` is
/// `clflow_potrf`'s if that fails.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_sygvd(
    handle: *mut Handle,
    uplo: u32,
    a: *const Matrix,
    b: *const Matrix,
    values: *const Matrix,
    info: *const Matrix,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [a, b, values], [info], |call, T| {
        lapack::sygvd(
            call.queue,
            triangle(uplo)?,
            a.matrix_mut()?,
            b.matrix_mut()?,
            values.vector_mut()?,
            &mut info.scalar()?,
            &[&call.ready],
        )
    })
}

/// Waits, and gives the status of the first code in the CLFLOW_I32 vector or scalar `info` that is not 0:
/// NOT_POSITIVE_DEFINITE if it is positive, NON_FINITE for -1, NOT_CONVERGED for -2, and SINGULAR below that.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_check_info(
    handle: *mut Handle,
    info: *const Matrix,
    wait_count: u32,
    waits: *const cl_event,
) -> Status {
    // SAFETY: the pointers are null or valid.
    unsafe {
        enqueue(handle, (wait_count, waits, std::ptr::null_mut()), |call| {
            let info = Buffers::<i32>::new(call.queue.context()).take("info", info)?;
            batched::check(call.queue, info.vector()?, &[&call.ready])?;
            Ok(Event::default())
        })
    }
}
