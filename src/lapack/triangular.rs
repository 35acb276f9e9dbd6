//! Inverses of triangular matrices.

use crate::array::{AsMatMut, MatMut, MatRef, Matrix, Real, Scalar, Tiles, Uplo, Vector};
use crate::blas::{Diag, gemm, split_point, trsm};
use crate::error::Result;
use crate::kernels::stacks::Program;
use crate::ops::fill;
use crate::ops::fold::{Combine, Fold, Term};
use crate::runtime::{Event, Queue};

/// Up to this size, skipping the zeros of the identity saves less than its launches cost.
const WHOLE_SIDE: usize = 256;

/// Replaces the triangle `uplo` of `a` by its inverse, and leaves the other alone.
///
/// `info` says whether the diagonal has a zero, or else whether the inverse has NaN or infinity.
/// [`check`](super::check) makes an error of it.
///
/// ```
/// # use clflow::{Matrix, Queue, Scalar, Uplo, blas::Diag, lapack, ndarray::array};
/// # let queue = Queue::new()?;
/// let mut a = Matrix::from_ndarray(&queue, &array![[2.0_f32, 9.0], [8.0, 4.0]])?;
/// let mut info = Scalar::new(&queue, 0)?;
/// let inverted = lapack::trtri(&queue, Uplo::Lower, Diag::NonUnit, &mut a, &mut info, &[])?;
/// assert_eq!(a.to_ndarray(&queue, &[&inverted])?, array![[0.5, 9.0], [-1.0, 0.25]]);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn trtri<T: Real>(
    queue: &Queue,
    uplo: Uplo,
    diag: Diag,
    mut a: impl AsMatMut<T>,
    info: &mut Scalar<i32>,
    deps: &[&Event],
) -> Result<Event> {
    let queue = &queue.call("trtri");
    let a = a.as_mat_mut();
    let n = a.view().side("A", queue.site())?;
    let ready = queue.admit(&[], &[a.access(), info.as_mat_mut().access()], deps)?;
    let (mut lower, program) = (a.with_lower(uplo), Program::new(queue, &[])?);
    let (inverse, inverted) = inverse_of_lower(queue, diag, lower.view(), &ready)?;

    let (pivots, mut zeros) = (lower.view().diagonal().as_col(), Scalar::workspace(queue, &[&ready])?);
    let pivots = pivots.block(..if diag == Diag::Unit { 0 } else { n }, ..)?;
    let searched = program.judge_factor(&pivots.nothing(), &pivots, &mut zeros).run(queue, 1, &[&inverted])?;
    let judged = judge_factor(queue, inverse.view(), pivots.nothing(), info, &searched)?;
    let judged = program.keep_failure(&zeros, info).run(queue, 1, &[&judged])?;
    let (tiles, count) = Tiles::cover((n, n), true, queue.group_size());
    program.copy_lower(tiles, diag == Diag::Unit, &inverse, &mut lower).run(queue, count, &[&judged])
}

/// Sets `info` from whether `factor` is finite, and then from the zeros among its `pivots`.
pub(super) fn judge_factor<T: Real>(
    queue: &Queue,
    factor: MatRef<'_, T>,
    pivots: MatRef<'_, T>,
    info: &mut Scalar<i32>,
    ready: &Event,
) -> Result<Event> {
    let mut sizes = Vector::workspace(queue, factor.ncols(), &[ready])?;
    let sized = Fold::new(Term::Magnitude, Combine::Max).columns(queue, factor, sizes.as_mat_mut(), &[ready])?;
    Program::new(queue, &[])?.judge_factor(&sizes, &pivots, info).run(queue, 1, &[&sized])
}

/// The inverse of the lower triangle of `a`, with zeros above it.
pub(super) fn inverse_of_lower<T: Real>(
    queue: &Queue,
    diag: Diag,
    a: MatRef<'_, T>,
    ready: &Event,
) -> Result<(Matrix<T>, Event)> {
    let mut inverse = Matrix::workspace(queue, a.nrows(), a.nrows(), &[ready])?;
    let cleared = inverse.zero(queue, &[ready])?;
    let identity = fill(queue, inverse.view_mut().diagonal(), T::ONE, &[&cleared])?;
    let inverted = invert(queue, diag, a, inverse.view_mut(), &identity)?;
    Ok((inverse, inverted))
}

/// Solves `A·X = I` in the place of the identity, without the work on its zeros.
fn invert<T: Real>(queue: &Queue, diag: Diag, a: MatRef<'_, T>, x: MatMut<'_, T>, ready: &Event) -> Result<Event> {
    if a.nrows() <= WHOLE_SIDE {
        return trsm(queue, Uplo::Lower, diag, T::ONE, a, x, &[ready]);
    }
    let middle = split_point(a.nrows());
    let ((left, right), last) = (x.split_at_col(middle)?, a.block(middle.., middle..)?);
    let (mut top, mut below) = left.split_at_row(middle)?;
    let inverted = invert(queue, diag, a.block(..middle, ..middle)?, top.view_mut(), ready)?;
    let eliminated = gemm(queue, -T::ONE, a.block(middle.., ..middle)?, top, T::ZERO, &mut below, &[&inverted])?;
    let solved = trsm(queue, Uplo::Lower, diag, T::ONE, last, below, &[&eliminated])?;
    invert(queue, diag, last, right.block(middle.., ..)?, &solved)
}
