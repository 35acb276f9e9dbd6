//! The Cholesky factorisation, and what follows from it.

use crate::array::{AsMatMut, AsMatRef, MatMut, Matrix, Real, Scalar, Uplo};
use crate::blas::{Diag, LEAF, split_point, syrk, trsm};
use crate::error::Result;
use crate::ops::fill;
use crate::ops::fold::{Combine, Fold, Term};
use crate::runtime::{Event, Queue, programs};

/// Factors the symmetric positive definite `a` in place, as `L·Lᵀ` or `Uᵀ·U`. Only the triangle `uplo` is read or written.
///
/// `info` becomes 0, or k + 1 if pivot k is the first that is not positive and finite; NaN is such a failure. The factor
/// is then valid before k only. [`check`](super::check) makes an error of it.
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
    factor_lower(queue, a.with_lower(uplo), 0, info, &ready)
}

/// Factors a diagonal block that starts at pivot `first`.
fn factor_lower<T: Real>(
    queue: &Queue,
    mut a: MatMut<'_, T>,
    first: usize,
    info: &mut Scalar<i32>,
    ready: &Event,
) -> Result<Event> {
    if a.nrows() <= LEAF {
        let kernel = queue.kernel::<T>(programs::BLAS, "potrf_leaf")?;
        return kernel.value(first as i32).write(&mut a).write(info).run(queue, 1, &[ready]);
    }
    let middle = split_point(a.nrows());
    let (left, right) = a.split_at_col(middle)?;
    let (mut leading, mut below) = left.split_at_row(middle)?;
    let mut trailing = right.block(middle.., ..)?;

    let factored = factor_lower(queue, leading.view_mut(), first, info, ready)?;
    let solved = trsm(queue, Uplo::Lower, Diag::NonUnit, T::ONE, leading, below.view_mut().t(), &[&factored])?;
    let updated = syrk(queue, Uplo::Lower, -T::ONE, below, T::ONE, &mut trailing, &[&solved])?;
    factor_lower(queue, trailing, first + middle, info, &updated)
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
    let n = factor.view().side("the factor", queue.site())?;
    let ready = queue.admit(&[], &[factor.access()], deps)?;
    let lower = factor.with_lower(uplo);

    let mut inverse = Matrix::workspace(queue, n, n, &[&ready])?;
    let cleared = inverse.zero(queue, &[&ready])?;
    let identity = fill(queue, inverse.view_mut().diagonal(), T::ONE, &[&cleared])?;
    let inverted = trsm(queue, Uplo::Lower, Diag::NonUnit, T::ONE, &lower, &mut inverse, &[&identity])?;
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
