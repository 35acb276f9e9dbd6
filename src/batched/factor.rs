//! Cholesky, LU and QR of each member.

use super::route::{Route, code_of, expect_table, rows};
use crate::array::{AsMatMut, AsVecMut, Real, StackMut, StackRef, Uplo};
use crate::error::Result;
use crate::lapack::{self, inner_sides, small};
use crate::ops::{copy, keep_triangle};
use crate::runtime::{Event, Queue};

/// [`lapack::potrf`] of each member.
#[track_caller]
pub fn potrf<T: Real>(
    queue: &Queue,
    uplo: Uplo,
    a: StackMut<'_, T>,
    mut info: impl AsVecMut<i32>,
    deps: &[&Event],
) -> Result<Event> {
    let (queue, info) = (&queue.call("batched::potrf"), info.as_mat_mut());
    let n = a.view().side("A", queue.site())?;
    expect_table(queue, ("info", info.view()), a.view(), 1)?;
    let ready = queue.admit(&[], &[a.access(), info.access()], deps)?;
    let a = a.alias().with_lower(uplo);
    Route::new(queue, a, (n, n), 0.2).run(
        ready,
        |members, ready| {
            let a = a.members(members.clone());
            small::potrf(queue, a, a.written(), false, (rows(&info, &members)?, None), ready)
        },
        |k, deps| lapack::potrf(queue, Uplo::Lower, a.member(k)?.written(), &mut code_of(&info, k)?, deps),
    )
}

/// As [`potrf`], but writes the factors to `out`, with zeros in the other triangle.
#[track_caller]
pub fn cholesky<T: Real>(
    queue: &Queue,
    uplo: Uplo,
    a: StackRef<'_, T>,
    out: StackMut<'_, T>,
    mut info: impl AsVecMut<i32>,
    deps: &[&Event],
) -> Result<Event> {
    let (queue, info) = (&queue.call("batched::cholesky"), info.as_mat_mut());
    let n = a.side("A", queue.site())?;
    out.view().expect("the output", a.shape(), queue.site()).and(expect_table(queue, ("info", info.view()), a, 1))?;
    let ready = queue.admit(&[a.access()], &[out.access(), info.access()], deps)?;
    let (a, out) = (a.with_lower(uplo), out.alias().with_lower(uplo));
    Route::new(queue, a, (n, n), 0.2).run(
        ready,
        |members, ready| {
            let (out, info) = (out.members(members.clone()).written(), rows(&info, &members)?);
            small::potrf(queue, a.members(members), out, true, (info, None), ready)
        },
        |k, deps| {
            let mut factor = out.member(k)?.written();
            let copied = copy(queue, a.member(k)?, &mut factor, deps)?;
            let cleared = keep_triangle(queue, Uplo::Lower, &mut factor, &[&copied])?;
            lapack::potrf(queue, Uplo::Lower, factor, &mut code_of(&info, k)?, &[&cleared])
        },
    )
}

/// [`lapack::getrf`] of each member.
#[track_caller]
pub fn getrf<T: Real>(
    queue: &Queue,
    a: StackMut<'_, T>,
    mut pivots: impl AsMatMut<i32>,
    mut info: impl AsVecMut<i32>,
    deps: &[&Event],
) -> Result<Event> {
    let (queue, pivots, info) = (&queue.call("batched::getrf"), pivots.as_mat_mut(), info.as_mat_mut());
    let (m, n) = a.view().sides();
    expect_table(queue, ("the pivots", pivots.view()), a.view(), m.min(n))?;
    expect_table(queue, ("info", info.view()), a.view(), 1)?;
    let (ready, a) = (queue.admit(&[], &[a.access(), pivots.access(), info.access()], deps)?, a.alias());
    Route::new(queue, a, (m, n), 0.5).run(
        ready,
        |members, ready| {
            let (pivots, info) = (rows(&pivots, &members)?, rows(&info, &members)?);
            small::getrf(queue, a.members(members).written(), pivots, info, ready)
        },
        |k, deps| {
            let (a, pivots) = (a.member(k)?.written(), pivots.share().row(k)?);
            lapack::getrf(queue, a, pivots, &mut code_of(&info, k)?, deps)
        },
    )
}

/// [`lapack::qr`] of each member.
#[track_caller]
pub fn qr<T: Real>(
    queue: &Queue,
    a: StackRef<'_, T>,
    q: StackMut<'_, T>,
    r: StackMut<'_, T>,
    mut info: impl AsVecMut<i32>,
    deps: &[&Event],
) -> Result<Event> {
    let (queue, info) = (&queue.call("batched::qr"), info.as_mat_mut());
    let ((count, m, n), (q_cols, r_rows)) = (a.shape(), inner_sides(a.sides(), q.shape().2));
    q.view().expect("Q", (count, m, q_cols), queue.site()).and(r.view().expect(
        "R",
        (count, r_rows, n),
        queue.site(),
    ))?;
    expect_table(queue, ("info", info.view()), a, 1)?;
    let (ready, factors) =
        (queue.admit(&[a.access()], &[q.access(), r.access(), info.access()], deps)?, [q.alias(), r.alias()]);
    Route::new(queue, a, (m, n.max(q_cols)), 2.0).run(
        ready,
        |members, ready| {
            let factors = factors.map(|it| it.members(members.clone()).written());
            small::qr(queue, a.members(members.clone()), factors, None, rows(&info, &members)?, ready)
        },
        |k, deps| {
            let (a, q, r) = (a.member(k)?, factors[0].member(k)?.written(), factors[1].member(k)?.written());
            lapack::qr(queue, a, q, r, &mut code_of(&info, k)?, deps)
        },
    )
}

/// [`lapack::geqrf`] of each member.
#[track_caller]
pub fn geqrf<T: Real>(
    queue: &Queue,
    a: StackMut<'_, T>,
    mut tau: impl AsMatMut<T>,
    mut info: impl AsVecMut<i32>,
    deps: &[&Event],
) -> Result<Event> {
    let (queue, tau, info) = (&queue.call("batched::geqrf"), tau.as_mat_mut(), info.as_mat_mut());
    let (m, n) = a.view().sides();
    expect_table(queue, ("tau", tau.view()), a.view(), m.min(n))?;
    expect_table(queue, ("info", info.view()), a.view(), 1)?;
    let (ready, a) = (queue.admit(&[], &[a.access(), tau.access(), info.access()], deps)?, a.alias());
    Route::new(queue, a, (m, n), 1.0).run(
        ready,
        |members, ready| {
            let (a, tau) = (a.members(members.clone()), rows(&tau, &members)?);
            small::qr(queue, a, [a.nothing(), a.written()], Some(tau), rows(&info, &members)?, ready)
        },
        |k, deps| {
            let (a, tau) = (a.member(k)?.written(), tau.share().row(k)?);
            lapack::geqrf(queue, a, tau, &mut code_of(&info, k)?, deps)
        },
    )
}
