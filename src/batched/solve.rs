//! Solves and inverses of each member.

use super::copy;
use super::route::{Route, code_of, expect_table, rows};
use crate::array::{AsMatRef, AsVecMut, MatMut, MatRef, Matrix, Real, Scalar, StackMut, StackRef, Uplo, Vector};
use crate::blas::{self, Diag};
use crate::error::Result;
use crate::lapack::small::{Given, System};
use crate::lapack::{self, Trans};
use crate::ops::fill;
use crate::runtime::{Event, Queue};

/// [`blas::trsm`] of each member.
#[track_caller]
pub fn trsm<T: Real>(
    queue: &Queue,
    uplo: Uplo,
    diag: Diag,
    alpha: T,
    a: StackRef<'_, T>,
    b: StackMut<'_, T>,
    deps: &[&Event],
) -> Result<Event> {
    let queue = &queue.call("batched::trsm");
    let given = if uplo == Uplo::Lower { Given::Lower } else { Given::Upper };
    let system = System { is_unit: diag == Diag::Unit, alpha, ..System::new(given, a) };
    solve_each(queue, system, b, None, deps, |k, b, deps| blas::trsm(queue, uplo, diag, alpha, a.member(k)?, b, deps))
}

/// [`lapack::potrs`] of each member.
#[track_caller]
pub fn potrs<T: Real>(
    queue: &Queue,
    uplo: Uplo,
    factors: StackRef<'_, T>,
    b: StackMut<'_, T>,
    deps: &[&Event],
) -> Result<Event> {
    let (queue, system) = (&queue.call("batched::potrs"), System::new(Given::Cholesky, factors.with_lower(uplo)));
    solve_each(queue, system, b, None, deps, |k, b, deps| lapack::potrs(queue, uplo, factors.member(k)?, b, deps))
}

/// [`lapack::getrs`] of each member.
#[track_caller]
pub fn getrs<T: Real>(
    queue: &Queue,
    trans: Trans,
    lu: StackRef<'_, T>,
    pivots: impl AsMatRef<i32>,
    b: StackMut<'_, T>,
    deps: &[&Event],
) -> Result<Event> {
    let (queue, pivots) = (&queue.call("batched::getrs"), pivots.as_mat_ref());
    expect_table(queue, ("the pivots", pivots), lu, lu.sides().0)?;
    let given = if trans == Trans::No { Given::Lu } else { Given::TransposedLu };
    solve_each(queue, System { pivots: Some(pivots), ..System::new(given, lu) }, b, None, deps, |k, b, deps| {
        lapack::getrs(queue, trans, lu.member(k)?, pivots.row(k)?, b, deps)
    })
}

/// Solves `A·X = B` for each member, and leaves X in `b`. It is [`getrf`](super::getrf), whose `info` it gives, and
/// then [`getrs`], without keeping the factors.
#[track_caller]
pub fn solve<T: Real>(
    queue: &Queue,
    a: StackRef<'_, T>,
    b: StackMut<'_, T>,
    mut info: impl AsVecMut<i32>,
    deps: &[&Event],
) -> Result<Event> {
    let (queue, info) = (&queue.call("batched::solve"), info.as_mat_mut());
    expect_table(queue, ("info", info.view()), a, 1)?;
    solve_each(queue, System::new(Given::Lu, a), b, Some(&info), deps, |k, b, deps| {
        let (lu, pivots, factored) = factor_copy(queue, a.member(k)?, code_of(&info, k)?, deps)?;
        lapack::getrs(queue, Trans::No, &lu, &pivots, b, &[&factored])
    })
}

/// Writes each member's inverse to `out`. `info` is [`getrf`](super::getrf)'s.
#[track_caller]
pub fn inverse<T: Real>(
    queue: &Queue,
    a: StackRef<'_, T>,
    mut out: StackMut<'_, T>,
    mut info: impl AsVecMut<i32>,
    deps: &[&Event],
) -> Result<Event> {
    let (queue, info) = (&queue.call("batched::inverse"), info.as_mat_mut());
    let n = a.side("A", queue.site())?;
    out.view().expect("the output", a.shape(), queue.site()).and(expect_table(queue, ("info", info.view()), a, 1))?;
    let ready = queue.admit(&[a.access()], &[out.access(), info.access()], deps)?;
    let mut identity = Matrix::workspace(queue, n, n, &[&ready])?;
    let cleared = identity.zero(queue, &[&ready])?;
    let made = fill(queue, identity.view_mut().diagonal(), T::ONE, &[&cleared])?;
    let copied = copy(queue, identity.view().repeat(a.len()), out.view_mut(), &[&made])?;
    solve(queue, a, out, info.col(0)?, &[&copied])
}

fn factor_copy<T: Real>(
    queue: &Queue,
    a: MatRef<'_, T>,
    mut info: Scalar<i32>,
    deps: &[&Event],
) -> Result<(Matrix<T>, Vector<i32>, Event)> {
    let (mut lu, mut pivots) =
        (Matrix::padded_workspace(queue, a.nrows(), a.nrows(), deps)?, Vector::workspace(queue, a.nrows(), deps)?);
    let copied = crate::ops::copy(queue, a, &mut lu, deps)?;
    let factored = lapack::getrf(queue, &mut lu, &mut pivots, &mut info, &[&copied])?;
    Ok((lu, pivots, factored))
}

/// Checks a solve, and runs it in shared launches or by calling `alone`.
fn solve_each<T: Real>(
    queue: &Queue,
    system: System<'_, T>,
    b: StackMut<'_, T>,
    info: Option<&MatMut<'_, i32>>,
    deps: &[&Event],
    alone: impl Fn(usize, MatMut<'_, T>, &[&Event]) -> Result<Event>,
) -> Result<Event> {
    /// With more right-hand sides than this for each member of the stack, products are faster.
    const MOST_SIDES: usize = 64;

    let (a, n, sides) = (system.a, system.a.side("A", queue.site())?, b.shape().2);
    b.view().expect("B", (a.len(), n, sides), queue.site())?;
    let inputs: Vec<_> = system.pivots.iter().map(MatRef::access).chain([a.access()]).collect();
    let outputs: Vec<_> = info.iter().map(|info| info.access()).chain([b.access()]).collect();
    let (ready, b) = (queue.admit(&inputs, &outputs, deps)?, b.alias());
    Route::new(queue, a, (n, n), 0.5 + sides as f64 / n.max(1) as f64).unless(sides > MOST_SIDES * a.len()).run(
        ready,
        |members, ready| {
            let pivots = system.pivots.map(|pivots| pivots.block(members.clone(), ..)).transpose()?;
            let info = info.map(|info| rows(info, &members)).transpose()?;
            System { a: a.members(members.clone()), pivots, ..system }.solve(
                queue,
                b.members(members).written(),
                info,
                ready,
            )
        },
        |k, deps| alone(k, b.member(k)?.written(), deps),
    )
}
