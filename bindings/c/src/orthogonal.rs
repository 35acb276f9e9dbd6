//! QR and the singular value decomposition.

use clflow::{Real, lapack};

use crate::cl_event;
use crate::handle::Handle;
use crate::lu::transposition;
use crate::matrix::Matrix;
use crate::status::Status;

/// A = Q R. Q has as many columns as the shorter side of A, or as A has rows, or none. The CLFLOW_I32 scalar `info`
/// becomes 0, or -1 if A held NaN or infinity.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_qr(
    handle: *mut Handle,
    a: *const Matrix,
    q: *const Matrix,
    r: *const Matrix,
    info: *const Matrix,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [a, q, r], [info], |call, T| {
        lapack::qr(call.queue, a.matrix()?, q.matrix_mut()?, r.matrix_mut()?, &mut info.scalar()?, &[&call.ready])
    })
}

/// Replaces A by R and the reflectors of Q, in LAPACK's compact form. `info` is as for `clflow_qr`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_geqrf(
    handle: *mut Handle,
    a: *const Matrix,
    tau: *const Matrix,
    info: *const Matrix,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [a, tau], [info], |call, T| {
        lapack::geqrf(call.queue, a.matrix_mut()?, tau.vector_mut()?, &mut info.scalar()?, &[&call.ready])
    })
}

/// Forms the leading columns of Q, from what `clflow_geqrf` left.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_orgqr(
    handle: *mut Handle,
    factors: *const Matrix,
    tau: *const Matrix,
    q: *const Matrix,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [factors, tau, q], |call, T| {
        lapack::orgqr(call.queue, factors.matrix()?, tau.vector()?, q.matrix_mut()?, &[&call.ready])
    })
}

/// C = Q C, or Q' C, from what `clflow_geqrf` left.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_ormqr(
    handle: *mut Handle,
    trans: u32,
    factors: *const Matrix,
    tau: *const Matrix,
    c: *const Matrix,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [factors, tau, c], |call, T| {
        lapack::ormqr(
            call.queue,
            transposition(trans)?,
            factors.matrix()?,
            tau.vector()?,
            c.matrix_mut()?,
            &[&call.ready],
        )
    })
}

/// A = U diag(values) V', with the values descending. `u` and `vt` are each thin or square. `info` is as for
/// `clflow_qr`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_svd(
    handle: *mut Handle,
    a: *const Matrix,
    u: *const Matrix,
    values: *const Matrix,
    vt: *const Matrix,
    info: *const Matrix,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [a, u, values, vt], [info], |call, T| {
        lapack::svd(
            call.queue,
            a.matrix()?,
            u.matrix_mut()?,
            values.vector_mut()?,
            vt.matrix_mut()?,
            &mut info.scalar()?,
            &[&call.ready],
        )
    })
}

/// As `clflow_svd`, without the vectors.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_svd_values(
    handle: *mut Handle,
    a: *const Matrix,
    values: *const Matrix,
    info: *const Matrix,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [a, values], [info], |call, T| {
        lapack::svd_values(call.queue, a.matrix()?, values.vector_mut()?, &mut info.scalar()?, &[&call.ready])
    })
}

/// The shortest X that minimises |A X - B|. Singular values up to `cutoff` times the largest count as zero. `values`
/// gets them all, and the CLFLOW_I32 scalar `rank` the number that count.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_least_squares(
    handle: *mut Handle,
    a: *const Matrix,
    b: *const Matrix,
    cutoff: f64,
    x: *const Matrix,
    values: *const Matrix,
    rank: *const Matrix,
    info: *const Matrix,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [a, b, x, values], [rank, info], |call, T| {
        lapack::least_squares(
            call.queue,
            a.matrix()?,
            b.matrix()?,
            T::from_f64(cutoff),
            x.matrix_mut()?,
            values.vector_mut()?,
            &mut rank.scalar()?,
            &mut info.scalar()?,
            &[&call.ready],
        )
    })
}

/// The Moore-Penrose inverse of A. `cutoff` is as for `clflow_least_squares`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_pseudoinverse(
    handle: *mut Handle,
    a: *const Matrix,
    cutoff: f64,
    out: *const Matrix,
    info: *const Matrix,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [a, out], [info], |call, T| {
        lapack::pseudoinverse(
            call.queue,
            a.matrix()?,
            T::from_f64(cutoff),
            out.matrix_mut()?,
            &mut info.scalar()?,
            &[&call.ready],
        )
    })
}
