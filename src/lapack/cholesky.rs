//! The Cholesky factorisation, and what follows from it.

use super::triangular::inverse_of_lower;
use crate::array::{AsMatMut, AsMatRef, MatMut, Matrix, Real, Scalar, Uplo};
use crate::blas::{Diag, Product, leaf_groups, split_point, syrk, trsm};
use crate::error::Result;
use crate::kernels::blas::Program;
use crate::kernels::shared::{LEAF, Trapezoid};
use crate::ops::fold::{Combine, Fold, Term};
use crate::runtime::{Event, Queue};

/// A panel with no more rows than this is one group's work, and is factored wholly in place.
const ONE_GROUP_ROWS: usize = 2 * LEAF;

/// Factors the symmetric positive definite `a` in place, as `L·Lᵀ` or `Uᵀ·U`. Only the triangle `uplo` is read or
/// written.
///
/// `info` becomes 0, or k + 1 if pivot k is the first that is not positive and finite; NaN is such a failure. The
/// factor is then valid before k only. [`check`](super::check) makes an error of it.
///
/// ```
/// # use clflow::{Matrix, Queue, Scalar, Uplo, lapack, ndarray::array};
/// # let queue = Queue::new()?;
/// let mut a = Matrix::from_ndarray(&queue, &array![[4.0_f32, 0.0], [2.0, 10.0]])?;
/// let mut info = Scalar::new(&queue, 0)?;
/// let factored = lapack::potrf(&queue, Uplo::Lower, &mut a, &mut info, &[])?;
/// lapack::check(&queue, &info, &[&factored])?;
/// assert_eq!(a.to_ndarray(&queue, &[])?, array![[2.0, 0.0], [1.0, 3.0]]);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn potrf<T: Real>(
    queue: &Queue,
    uplo: Uplo,
    mut a: impl AsMatMut<T>,
    info: &mut Scalar<i32>,
    deps: &[&Event],
) -> Result<Event> {
    let queue = &queue.call("potrf");
    let a = a.as_mat_mut();
    a.view().side("A", queue.site())?;
    let ready = queue.admit(&[], &[a.access(), info.as_mat_mut().access()], deps)?;
    let mut a = a.with_lower(uplo);
    let set_aside = a.nrows().saturating_sub(ONE_GROUP_ROWS).div_ceil(LEAF);
    let mut corners =
        (set_aside > 0).then(|| Matrix::workspace(queue, LEAF, set_aside * LEAF, &[&ready])).transpose()?;
    let factored = factor_trapezoid(queue, a.view_mut(), 0, corners.as_mut(), info, &ready)?;
    let Some(corners) = corners else { return Ok(factored) };
    Program::new(queue, &[])?.place_corners(&corners, &mut a).run(queue, set_aside, &[&factored])
}

/// For `stack` = `[A; Bᵀ]` with `A = L·Lᵀ`, leaves `(L⁻¹·B)ᵀ` in B's place and nothing of use in A's. It takes no more
/// launches than factoring A alone. `info` is as for [`potrf`].
pub(crate) fn factor_and_solve<T: Real>(
    queue: &Queue,
    stack: MatMut<'_, T>,
    info: &mut Scalar<i32>,
    ready: &Event,
) -> Result<Event> {
    let mut corners = Matrix::workspace(queue, LEAF, stack.ncols().next_multiple_of(LEAF), &[ready])?;
    factor_trapezoid(queue, stack, 0, Some(&mut corners), info, ready)
}

/// Factors the columns that start at pivot `first`, from the diagonal down: the left half, then the right half less the
/// left's share. The diagonal leaves of tall panels are left in `corners`.
fn factor_trapezoid<T: Real>(
    queue: &Queue,
    a: MatMut<'_, T>,
    first: usize,
    mut corners: Option<&mut Matrix<T>>,
    info: &mut Scalar<i32>,
    ready: &Event,
) -> Result<Event> {
    let (rows, cols) = a.shape();
    if cols <= LEAF {
        let corner = match corners.filter(|_| rows - cols + LEAF > ONE_GROUP_ROWS) {
            Some(corners) => corners.view_mut().block(.., first..first + LEAF)?,
            None => a.share().block(..cols, ..)?,
        };
        let panel = Trapezoid { first: first as i32, a, corner, info: info.as_mat_mut() };
        return Program::new(queue, &[])?.potrf_panel(panel).run(
            queue,
            leaf_groups(queue, rows - cols, LEAF),
            &[ready],
        );
    }
    let middle = split_point(cols);
    let (mut left, right) = a.split_at_col(middle)?;
    let factored = factor_trapezoid(queue, left.view_mut(), first, corners.as_deref_mut(), info, ready)?;

    let (below, mut right) = (left.view().block(middle.., ..)?, right.block(middle.., ..)?);
    let beside = below.block(..cols - middle, ..)?;
    let share = Product { alpha: -T::ONE, a: below, b: beside.t(), beta: T::ONE, part: Some(Uplo::Lower) };
    let updated = share.store(queue, right.view_mut(), &[&factored])?;
    factor_trapezoid(queue, right, first + middle, corners, info, &updated)
}

/// Solves `A·X = B` from the `factor` of A that [`potrf`] left in the triangle `uplo`, and leaves X in `b`.
///
/// ```
/// # use clflow::{Matrix, Queue, Uplo, Vector, lapack, ndarray::array};
/// # let queue = Queue::new()?;
/// let factor = Matrix::from_ndarray(&queue, &array![[2.0_f32, 0.0], [1.0, 3.0]])?;
/// let mut x = Vector::from_ndarray(&queue, &[6.0, 12.0])?;
/// let solved = lapack::potrs(&queue, Uplo::Lower, &factor, &mut x, &[])?;
/// assert_eq!(x.to_ndarray(&queue, &[&solved])?, array![1.0, 1.0]);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn potrs<T: Real>(
    queue: &Queue,
    uplo: Uplo,
    factor: impl AsMatRef<T>,
    mut b: impl AsMatMut<T>,
    deps: &[&Event],
) -> Result<Event> {
    let queue = &queue.call("potrs");
    let lower = factor.as_mat_ref().with_lower(uplo);
    let forward = trsm(queue, Uplo::Lower, Diag::NonUnit, T::ONE, lower, &mut b, deps)?;
    trsm(queue, Uplo::Upper, Diag::NonUnit, T::ONE, lower.t(), b, &[&forward])
}

/// Replaces the `factor` of A that [`potrf`] left in the triangle `uplo` by that triangle of `A⁻¹`.
///
/// ```
/// # use clflow::{Matrix, Queue, Uplo, lapack, ndarray::array};
/// # let queue = Queue::new()?;
/// let mut a = Matrix::from_ndarray(&queue, &array![[1.0_f32, 0.0], [1.0, 1.0]])?;
/// let inverted = lapack::potri(&queue, Uplo::Lower, &mut a, &[])?;
/// assert_eq!(a.to_ndarray(&queue, &[&inverted])?, array![[2.0, 0.0], [-1.0, 1.0]]);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn potri<T: Real>(queue: &Queue, uplo: Uplo, mut factor: impl AsMatMut<T>, deps: &[&Event]) -> Result<Event> {
    let queue = &queue.call("potri");
    let factor = factor.as_mat_mut();
    factor.view().side("the factor", queue.site())?;
    let ready = queue.admit(&[], &[factor.access()], deps)?;
    let lower = factor.with_lower(uplo);

    let (inverse, inverted) = inverse_of_lower(queue, Diag::NonUnit, lower.view(), &ready)?;
    syrk(queue, Uplo::Lower, T::ONE, inverse.t(), T::ZERO, lower, &[&inverted])
}

/// `out ← ln det A`, from the `factor` of A that [`potrf`] left in either triangle; 0 for an empty matrix.
///
/// ```
/// # use clflow::{Matrix, Queue, Scalar, lapack, ndarray::array};
/// # let queue = Queue::new()?;
/// let factor = Matrix::from_ndarray(&queue, &array![[2.0_f32, 0.0], [1.0, 3.0]])?;
/// let mut out = Scalar::new(&queue, 0.0)?;
/// let summed = lapack::log_determinant(&queue, &factor, &mut out, &[])?;
/// assert!((out.get(&queue, &[&summed])? - 36.0_f32.ln()).abs() < 1e-5);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn log_determinant<T: Real>(
    queue: &Queue,
    factor: impl AsMatRef<T>,
    out: &mut Scalar<T>,
    deps: &[&Event],
) -> Result<Event> {
    let queue = &queue.call("log_determinant");
    let factor = factor.as_mat_ref();
    factor.side("the factor", queue.site())?;
    let twice_the_logarithms = Fold { alpha: T::from_f64(2.0), ..Fold::new(Term::Logarithm, Combine::Sum) };
    twice_the_logarithms.columns(queue, factor.diagonal().as_col(), out.as_mat_mut(), deps)
}
