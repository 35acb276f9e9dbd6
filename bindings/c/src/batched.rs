//! Stacks of matrices.

use clflow::{Real, batched};

use crate::blas::diagonal;
use crate::cl_event;
use crate::handle::Handle;
use crate::lu::transposition;
use crate::matrix::{Matrix, Stack, triangle};
use crate::status::Status;

/// `clflow_gemm` of each member.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_batched_gemm(
    handle: *mut Handle,
    alpha: f64,
    a: *const Stack,
    b: *const Stack,
    beta: f64,
    c: *const Stack,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [a, b, c], |call, T| {
        batched::gemm(
            call.queue,
            T::from_f64(alpha),
            a.stack()?,
            b.stack()?,
            T::from_f64(beta),
            c.stack_mut()?,
            &[&call.ready],
        )
    })
}

/// `clflow_trsm` of each member.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_batched_trsm(
    handle: *mut Handle,
    uplo: u32,
    diag: u32,
    alpha: f64,
    a: *const Stack,
    b: *const Stack,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [a, b], |call, T| {
        batched::trsm(
            call.queue,
            triangle(uplo)?,
            diagonal(diag)?,
            T::from_f64(alpha),
            a.stack()?,
            b.stack_mut()?,
            &[&call.ready],
        )
    })
}

/// `clflow_potrf` of each member. Here and below, `info` is a vector with a code for each member.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_batched_potrf(
    handle: *mut Handle,
    uplo: u32,
    a: *const Stack,
    info: *const Matrix,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [a], [info], |call, T| {
        batched::potrf(call.queue, triangle(uplo)?, a.stack_mut()?, info.vector_mut()?, &[&call.ready])
    })
}

/// `clflow_potrs` of each member.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_batched_potrs(
    handle: *mut Handle,
    uplo: u32,
    factors: *const Stack,
    b: *const Stack,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [factors, b], |call, T| {
        batched::potrs(call.queue, triangle(uplo)?, factors.stack()?, b.stack_mut()?, &[&call.ready])
    })
}

/// `clflow_getrf` of each member. `pivots` has a row for each member.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_batched_getrf(
    handle: *mut Handle,
    a: *const Stack,
    pivots: *const Matrix,
    info: *const Matrix,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [a], [pivots, info], |call, T| {
        batched::getrf(call.queue, a.stack_mut()?, pivots.matrix_mut()?, info.vector_mut()?, &[&call.ready])
    })
}

/// `clflow_getrs` of each member.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_batched_getrs(
    handle: *mut Handle,
    trans: u32,
    lu: *const Stack,
    pivots: *const Matrix,
    b: *const Stack,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [lu, b], [pivots], |call, T| {
        batched::getrs(call.queue, transposition(trans)?, lu.stack()?, pivots.matrix()?, b.stack_mut()?, &[&call.ready])
    })
}

/// Solves A X = B in place of B for each member, without keeping the factors. `info` is `clflow_getrf`'s.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_batched_solve(
    handle: *mut Handle,
    a: *const Stack,
    b: *const Stack,
    info: *const Matrix,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [a, b], [info], |call, T| {
        batched::solve(call.queue, a.stack()?, b.stack_mut()?, info.vector_mut()?, &[&call.ready])
    })
}

/// `clflow_qr` of each member.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_batched_qr(
    handle: *mut Handle,
    a: *const Stack,
    q: *const Stack,
    r: *const Stack,
    info: *const Matrix,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [a, q, r], [info], |call, T| {
        batched::qr(call.queue, a.stack()?, q.stack_mut()?, r.stack_mut()?, info.vector_mut()?, &[&call.ready])
    })
}

/// `clflow_syevd` of each member. `values` has a row for each member.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_batched_syevd(
    handle: *mut Handle,
    uplo: u32,
    a: *const Stack,
    values: *const Matrix,
    info: *const Matrix,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [a, values], [info], |call, T| {
        batched::syevd(
            call.queue,
            triangle(uplo)?,
            a.stack_mut()?,
            values.matrix_mut()?,
            info.vector_mut()?,
            &[&call.ready],
        )
    })
}

/// `clflow_svd` of each member. `values` has a row for each member.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_batched_svd(
    handle: *mut Handle,
    a: *const Stack,
    u: *const Stack,
    values: *const Matrix,
    vt: *const Stack,
    info: *const Matrix,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [a, u, values, vt], [info], |call, T| {
        batched::svd(
            call.queue,
            a.stack()?,
            u.stack_mut()?,
            values.matrix_mut()?,
            vt.stack_mut()?,
            info.vector_mut()?,
            &[&call.ready],
        )
    })
}

/// `clflow_svd_values` of each member.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clflow_batched_svd_values(
    handle: *mut Handle,
    a: *const Stack,
    values: *const Matrix,
    info: *const Matrix,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> Status {
    typed_call!(handle, (wait_count, waits, event), [a, values], [info], |call, T| {
        batched::svd_values(call.queue, a.stack()?, values.matrix_mut()?, info.vector_mut()?, &[&call.ready])
    })
}
