//! Products and solves.

use clflow::Real;
use clflow::blas::{self, Diag};

use crate::cl_event;
use crate::handle::Handle;
use crate::matrix::{Matrix, triangle};
use crate::status::{Result, Status, unknown};

/// Whether a triangle's diagonal is read, or taken to be ones.
pub const CLFLOW_NON_UNIT: u32 = 0;
pub const CLFLOW_UNIT: u32 = 1;

pub fn diagonal(diag: u32) -> Result<Diag> {
    match diag {
        CLFLOW_NON_UNIT => Ok(Diag::NonUnit),
        CLFLOW_UNIT => Ok(Diag::Unit),
        _ => Err(unknown("diag", diag)),
    }
}

/// C = alpha A B + beta C. If beta is 0, C is not read.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_gemm(
    handle: *mut Handle,
    alpha: f64,
    a: *const Matrix,
    b: *const Matrix,
    beta: f64,
    c: *const Matrix,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [a, b, c], |call, T| {
        let (alpha, beta) = (T::from_f64(alpha), T::from_f64(beta));
        blas::gemm(call.queue, alpha, a.matrix()?, b.matrix()?, beta, c.matrix_mut()?, &[&call.ready])
    })
}

/// C = alpha A A' + beta C, on the triangle `uplo` of C.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_syrk(
    handle: *mut Handle,
    uplo: u32,
    alpha: f64,
    a: *const Matrix,
    beta: f64,
    c: *const Matrix,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [a, c], |call, T| {
        let (alpha, beta) = (T::from_f64(alpha), T::from_f64(beta));
        blas::syrk(call.queue, triangle(uplo)?, alpha, a.matrix()?, beta, c.matrix_mut()?, &[&call.ready])
    })
}

/// y = alpha A x + beta y, for vectors x and y.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_gemv(
    handle: *mut Handle,
    alpha: f64,
    a: *const Matrix,
    x: *const Matrix,
    beta: f64,
    y: *const Matrix,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [a, x, y], |call, T| {
        let (alpha, beta) = (T::from_f64(alpha), T::from_f64(beta));
        blas::gemv(call.queue, alpha, a.matrix()?, x.vector()?, beta, y.vector_mut()?, &[&call.ready])
    })
}

/// Solves A X = alpha B in place of B, for the triangle `uplo` of A. `diag` is CLFLOW_NON_UNIT or CLFLOW_UNIT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_trsm(
    handle: *mut Handle,
    uplo: u32,
    diag: u32,
    alpha: f64,
    a: *const Matrix,
    b: *const Matrix,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [a, b], |call, T| {
        blas::trsm(
            call.queue,
            triangle(uplo)?,
            diagonal(diag)?,
            T::from_f64(alpha),
            a.matrix()?,
            b.matrix_mut()?,
            &[&call.ready],
        )
    })
}

/// Y = alpha X + Y.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_axpy(
    handle: *mut Handle,
    alpha: f64,
    x: *const Matrix,
    y: *const Matrix,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [x, y], |call, T| {
        blas::axpy(call.queue, T::from_f64(alpha), x.matrix()?, y.matrix_mut()?, &[&call.ready])
    })
}

/// Y = alpha Y.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_scale(
    handle: *mut Handle,
    alpha: f64,
    y: *const Matrix,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [y], |call, T| {
        blas::scale(call.queue, T::from_f64(alpha), y.matrix_mut()?, &[&call.ready])
    })
}

/// Leaves the dot product of two vectors in the scalar `out`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_dot(
    handle: *mut Handle,
    x: *const Matrix,
    y: *const Matrix,
    out: *const Matrix,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [x, y, out], |call, T| {
        let (x, y) = (x.vector()?, y.vector()?);
        call.into_scalar(out.scalar_mut()?, |queue, out, deps| blas::dot(queue, x, y, out, deps))
    })
}

/// Leaves a vector's length in the scalar `out`, without overflow on the way.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_nrm2(
    handle: *mut Handle,
    x: *const Matrix,
    out: *const Matrix,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [x, out], |call, T| {
        let x = x.vector()?;
        call.into_scalar(out.scalar_mut()?, |queue, out, deps| blas::nrm2(queue, x, out, deps))
    })
}

/// B = alpha A B, for the triangle `uplo` of A.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_trmm(
    handle: *mut Handle,
    uplo: u32,
    diag: u32,
    alpha: f64,
    a: *const Matrix,
    b: *const Matrix,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [a, b], |call, T| {
        blas::trmm(
            call.queue,
            triangle(uplo)?,
            diagonal(diag)?,
            T::from_f64(alpha),
            a.matrix()?,
            b.matrix_mut()?,
            &[&call.ready],
        )
    })
}

/// C = alpha A B + beta C, for the symmetric matrix in the triangle `uplo` of A.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_symm(
    handle: *mut Handle,
    uplo: u32,
    alpha: f64,
    a: *const Matrix,
    b: *const Matrix,
    beta: f64,
    c: *const Matrix,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [a, b, c], |call, T| {
        blas::symm(
            call.queue,
            triangle(uplo)?,
            T::from_f64(alpha),
            a.matrix()?,
            b.matrix()?,
            T::from_f64(beta),
            c.matrix_mut()?,
            &[&call.ready],
        )
    })
}
