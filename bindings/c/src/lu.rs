//! The LU factorisation, and what follows from it.

use clflow::lapack::{self, Norm, Trans};

use crate::cl_event;
use crate::handle::Handle;
use crate::matrix::Matrix;
use crate::status::{Result, Status, unknown};

/// Whether a factored matrix is used as it is, or its transpose.
pub const CLFLOW_NO_TRANS: u32 = 0;
pub const CLFLOW_TRANS: u32 = 1;

/// Norms: the largest sum of a column's magnitudes, that of a row's, Frobenius's, and the largest magnitude.
pub const CLFLOW_NORM_ONE: u32 = 1;
pub const CLFLOW_NORM_INFINITY: u32 = 2;
pub const CLFLOW_NORM_FROBENIUS: u32 = 3;
pub const CLFLOW_NORM_LARGEST: u32 = 4;

pub fn transposition(trans: u32) -> Result<Trans> {
    match trans {
        CLFLOW_NO_TRANS => Ok(Trans::No),
        CLFLOW_TRANS => Ok(Trans::Yes),
        _ => Err(unknown("trans", trans)),
    }
}

fn measure(norm: u32) -> Result<Norm> {
    match norm {
        CLFLOW_NORM_ONE => Ok(Norm::One),
        CLFLOW_NORM_INFINITY => Ok(Norm::Infinity),
        CLFLOW_NORM_FROBENIUS => Ok(Norm::Frobenius),
        CLFLOW_NORM_LARGEST => Ok(Norm::Largest),
        _ => Err(unknown("norm", norm)),
    }
}

/// Replaces A by its LU factors. Row k changed places with row `pivots[k]`, counted from 0. `pivots` and the scalar
/// `info` are CLFLOW_I32. `info` becomes 0, or -1 for NaN or infinity, or -3 - k if pivot k is zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_getrf(
    handle: *mut Handle,
    a: *const Matrix,
    pivots: *const Matrix,
    info: *const Matrix,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [a], [pivots, info], |call, T| {
        lapack::getrf(call.queue, a.matrix_mut()?, pivots.vector_mut()?, &mut info.scalar()?, &[&call.ready])
    })
}

/// Solves A X = B, or A' X = B, in place of B, from what `clflow_getrf` left.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_getrs(
    handle: *mut Handle,
    trans: u32,
    lu: *const Matrix,
    pivots: *const Matrix,
    b: *const Matrix,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [lu, b], [pivots], |call, T| {
        lapack::getrs(
            call.queue,
            transposition(trans)?,
            lu.matrix()?,
            pivots.vector()?,
            b.matrix_mut()?,
            &[&call.ready],
        )
    })
}

/// Replaces the factors that `clflow_getrf` left by the inverse of A.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_getri(
    handle: *mut Handle,
    lu: *const Matrix,
    pivots: *const Matrix,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [lu], [pivots], |call, T| {
        lapack::getri(call.queue, lu.matrix_mut()?, pivots.vector()?, &[&call.ready])
    })
}

/// Leaves the determinant in the scalar `out`, from what `clflow_getrf` left.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_determinant(
    handle: *mut Handle,
    lu: *const Matrix,
    pivots: *const Matrix,
    out: *const Matrix,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [lu, out], [pivots], |call, T| {
        lapack::determinant(call.queue, lu.matrix()?, pivots.vector()?, &mut out.scalar()?, &[&call.ready])
    })
}

/// As `clflow_determinant`, in the form sign exp(logarithm).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_signed_log_determinant(
    handle: *mut Handle,
    lu: *const Matrix,
    pivots: *const Matrix,
    sign: *const Matrix,
    logarithm: *const Matrix,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [lu, sign, logarithm], [pivots], |call, T| {
        lapack::signed_log_determinant(
            call.queue,
            lu.matrix()?,
            pivots.vector()?,
            &mut sign.scalar()?,
            &mut logarithm.scalar()?,
            &[&call.ready],
        )
    })
}

/// Leaves a norm of A in the scalar `out`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_lange(
    handle: *mut Handle,
    norm: u32,
    a: *const Matrix,
    out: *const Matrix,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [a, out], |call, T| {
        lapack::lange(call.queue, measure(norm)?, a.matrix()?, &mut out.scalar()?, &[&call.ready])
    })
}

/// Estimates the reciprocal of the condition number in the 1-norm, from the factors and the CLFLOW_NORM_ONE that A had.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_gecon(
    handle: *mut Handle,
    lu: *const Matrix,
    one_norm: *const Matrix,
    out: *const Matrix,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [lu, one_norm, out], |call, T| {
        lapack::gecon(call.queue, lu.matrix()?, &one_norm.scalar()?, &mut out.scalar()?, &[&call.ready])
    })
}

/// The largest magnitude in U, over the CLFLOW_NORM_LARGEST that A had.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_lu_growth(
    handle: *mut Handle,
    lu: *const Matrix,
    largest: *const Matrix,
    out: *const Matrix,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [lu, largest, out], |call, T| {
        lapack::lu_growth(call.queue, lu.matrix()?, &largest.scalar()?, &mut out.scalar()?, &[&call.ready])
    })
}
