//! One number for each member: its determinant, norm, condition, rank or verdict.

use super::route::expect_table;
use super::{inverse, svd_values};
use crate::array::{AsMatRef, AsVecMut, AsVecRef, MatRef, Matrix, Real, StackRef, Vector};
use crate::error::Result;
use crate::kernels::shared::FAILURE_RUN;
use crate::kernels::stacks::Program;
use crate::lapack::{Norm, norms, small, verdict};
use crate::runtime::{Event, Queue};

/// Waits for `deps`, reads `info`, and fails as [`lapack::check`](crate::lapack::check) would for the first member
/// whose code is not 0. To learn which have failed, download `info`.
#[track_caller]
pub fn check(queue: &Queue, info: impl AsVecRef<i32>, deps: &[&Event]) -> Result<()> {
    let queue = &queue.call("batched::check");
    verdict(first_failure(queue, info.as_mat_ref(), deps)?, queue.site())
}

/// Folds runs of codes to their first failures, until few enough are left to download.
fn first_failure(queue: &Queue, codes: MatRef<'_, i32>, deps: &[&Event]) -> Result<i32> {
    if codes.nrows() <= FAILURE_RUN {
        return Ok(codes.to_ndarray(queue, deps)?.into_iter().find(|&code| code != 0).unwrap_or(0));
    }
    let mut firsts = Matrix::workspace(queue, codes.nrows().div_ceil(FAILURE_RUN), 1, deps)?;
    let (groups, program) = (firsts.nrows(), Program::<f32>::new(queue, &[])?);
    let folded = program.first_failures(&codes, &mut firsts).run(queue, groups, deps)?;
    first_failure(queue, firsts.view(), &[&folded])
}

/// [`lapack::determinant`](crate::lapack::determinant) of each member.
#[track_caller]
pub fn determinant<T: Real>(
    queue: &Queue,
    lu: StackRef<'_, T>,
    pivots: impl AsMatRef<i32>,
    mut out: impl AsVecMut<T>,
    deps: &[&Event],
) -> Result<Event> {
    let (queue, pivots, out) = (&queue.call("batched::determinant"), pivots.as_mat_ref(), out.as_mat_mut());
    expect_table(queue, ("the pivots", pivots), lu, lu.side("the factors", queue.site())?)?;
    expect_table(queue, ("the output", out.view()), lu, 1)?;
    small::determinants(queue, lu, pivots, [Some(out), None, None], deps)
}

/// [`lapack::signed_log_determinant`](crate::lapack::signed_log_determinant) of each member.
#[track_caller]
pub fn signed_log_determinant<T: Real>(
    queue: &Queue,
    lu: StackRef<'_, T>,
    pivots: impl AsMatRef<i32>,
    mut signs: impl AsVecMut<T>,
    mut logarithms: impl AsVecMut<T>,
    deps: &[&Event],
) -> Result<Event> {
    let queue = &queue.call("batched::signed_log_determinant");
    let (pivots, signs, logarithms) = (pivots.as_mat_ref(), signs.as_mat_mut(), logarithms.as_mat_mut());
    expect_table(queue, ("the pivots", pivots), lu, lu.side("the factors", queue.site())?)?;
    expect_table(queue, ("the signs", signs.view()), lu, 1)?;
    expect_table(queue, ("the logarithms", logarithms.view()), lu, 1)?;
    small::determinants(queue, lu, pivots, [None, Some(signs), Some(logarithms)], deps)
}

/// [`lapack::lange`](crate::lapack::lange) of each member.
#[track_caller]
pub fn lange<T: Real>(
    queue: &Queue,
    norm: Norm,
    a: StackRef<'_, T>,
    mut out: impl AsVecMut<T>,
    deps: &[&Event],
) -> Result<Event> {
    let (queue, out) = (&queue.call("batched::lange"), out.as_mat_mut());
    expect_table(queue, ("the output", out.view()), a, 1)?;
    let ready = queue.admit(&[a.access()], &[out.access()], deps)?;
    norms(queue, norm, a, out, &ready, |values| {
        svd_values(queue, a, values, Vector::workspace(queue, a.len(), &[&ready])?, &[&ready])
    })
}

/// `out ← ‖A‖·‖A⁻¹‖` for each member. It is infinite for a singular member, and NaN for one with NaN. By [`Norm::Two`]
/// and [`Norm::MinusTwo`] it is a ratio of singular values, and the members need not be square.
#[track_caller]
pub fn condition<T: Real>(
    queue: &Queue,
    norm: Norm,
    a: StackRef<'_, T>,
    mut out: impl AsVecMut<T>,
    deps: &[&Event],
) -> Result<Event> {
    let (queue, mut out, (count, rows, cols)) = (&queue.call("batched::condition"), out.as_mat_mut(), a.shape());
    expect_table(queue, ("the output", out.view()), a, 1)?;
    if count > 0 && !a.has_elements() {
        return Err(queue.site().shape(format!("A is {a}, and an empty matrix has no condition number")));
    }
    let ready = queue.admit(&[a.access()], &[out.access()], deps)?;
    let table = |rows, cols| Matrix::workspace_in(queue, (rows, cols), true, &[&ready]);
    let (info, is_spectral) = (Vector::workspace(queue, count, &[&ready])?, matches!(norm, Norm::Two | Norm::MinusTwo));
    let mut figures = table(count, if is_spectral { rows.min(cols).max(1) } else { 2 })?;
    let measured = if is_spectral {
        svd_values(queue, a, &mut figures, info, &[&ready])?
    } else {
        let mut inverses = table(count * a.side("A", queue.site())?, cols)?;
        let inverted = inverse(queue, a, inverses.view_mut().stack(count)?, info, &[&ready])?;
        let measured = lange(queue, norm, a, figures.view_mut().col(0)?, &[&inverted])?;
        lange(queue, norm, inverses.view().stack(count)?, figures.view_mut().col(1)?, &[&measured])?
    };
    let (first, last) = (figures.view().col(0)?, figures.view().col(figures.ncols() - 1)?);
    let (own, other) = if norm == Norm::MinusTwo { (last, first) } else { (first, last) };
    Program::new(queue, &[])?.conditions(is_spectral, &own, &other, &mut out).run_items(queue, count, &[&measured])
}

/// Counts each member's singular `values` that are above both `absolute`, and `relative` times its largest. Each of
/// those has one element for each member, or one for all.
#[track_caller]
pub fn rank<T: Real>(
    queue: &Queue,
    values: impl AsMatRef<T>,
    absolute: impl AsVecRef<T>,
    relative: impl AsVecRef<T>,
    mut ranks: impl AsVecMut<i32>,
    deps: &[&Event],
) -> Result<Event> {
    let (queue, values, mut ranks) = (&queue.call("batched::rank"), values.as_mat_ref(), ranks.as_mat_mut());
    let count = values.nrows();
    let absolute = per_member(queue, "the absolute cutoffs", absolute.as_mat_ref(), count)?;
    let relative = per_member(queue, "the relative cutoffs", relative.as_mat_ref(), count)?;
    ranks.view().expect("the ranks", (count, 1), queue.site())?;
    let ready = queue.admit(&[values, absolute, relative].map(|it| it.access()), &[ranks.access()], deps)?;
    Program::new(queue, &[])?.count_values(&values, &absolute, &relative, &mut ranks).run_items(queue, count, &[&ready])
}

/// The column `given`, called `name`, with a single element repeated for `count` members.
pub(super) fn per_member<'a, T: Real>(
    queue: &Queue,
    name: &str,
    given: MatRef<'a, T>,
    count: usize,
) -> Result<MatRef<'a, T>> {
    given.expect(name, (if given.nrows() == 1 { 1 } else { count }, 1), queue.site())?;
    Ok(given.with(given.layout.broadcast((count, 1))))
}
