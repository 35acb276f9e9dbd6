//! Solves and the inverse, from LU factors.

use crate::array::{AsMatMut, AsMatRef, AsVecRef, MatMut, MatRef, Real, Uplo};
use crate::blas::{Diag, trsm};
use crate::error::Result;
use crate::kernels::shared::Interchanges;
use crate::lapack::Trans;
use crate::lapack::triangular::inverse_of_lower;
use crate::ops::copy;
use crate::runtime::{Event, Queue};

/// Solves `A·X = B` or `Aᵀ·X = B` from the `lu` and `pivots` that [`getrf`](super::getrf) left, and leaves X in `b`. A
/// singular A gives infinities or NaN. A pivot that names no row moves nothing.
///
/// [`getrf`](super::getrf) has an example.
#[track_caller]
pub fn getrs<T: Real>(
    queue: &Queue,
    trans: Trans,
    lu: impl AsMatRef<T>,
    pivots: impl AsVecRef<i32>,
    mut b: impl AsMatMut<T>,
    deps: &[&Event],
) -> Result<Event> {
    let queue = &queue.call("getrs");
    let (lu, pivots, mut b) = (lu.as_mat_ref(), pivots.as_mat_ref(), b.as_mat_mut());
    let n = side_of_factors(queue, lu, pivots)?;
    b.view().expect("B", (n, b.ncols()), queue.site())?;
    let ready = queue.admit(&[lu.access(), pivots.access()], &[b.access()], deps)?;
    if trans == Trans::No {
        let permuted = Interchanges::of(0..n).make(queue, pivots, b.view_mut(), &ready)?;
        return substitute(queue, trans, lu, b, &permuted);
    }
    let solved = substitute(queue, trans, lu, b.view_mut(), &ready)?;
    Interchanges::of(0..n).undone().make(queue, pivots, b, &solved)
}

/// Replaces the `lu` that [`getrf`](super::getrf) left by `A⁻¹`. A singular A gives infinities or NaN.
///
/// ```
/// # use clflow::{Matrix, Queue, Scalar, Vector, lapack, ndarray::array};
/// # let queue = Queue::new()?;
/// let mut a = Matrix::from_ndarray(&queue, &array![[1.0_f32, 3.0], [2.0, 4.0]])?;
/// let (mut pivots, mut info) = (Vector::zeros(&queue, 2)?, Scalar::new(&queue, 0)?);
/// let factored = lapack::getrf(&queue, &mut a, &mut pivots, &mut info, &[])?;
/// let inverted = lapack::getri(&queue, &mut a, &pivots, &[&factored])?;
/// assert_eq!(a.to_ndarray(&queue, &[&inverted])?, array![[-2.0, 1.5], [1.0, -0.5]]);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn getri<T: Real>(
    queue: &Queue,
    mut lu: impl AsMatMut<T>,
    pivots: impl AsVecRef<i32>,
    deps: &[&Event],
) -> Result<Event> {
    let queue = &queue.call("getri");
    let (lu, pivots) = (lu.as_mat_mut(), pivots.as_mat_ref());
    let n = side_of_factors(queue, lu.view(), pivots)?;
    let ready = queue.admit(&[pivots.access()], &[lu.access()], deps)?;
    // As in LAPACK, the inverse solves X·A = I.
    let (mut transposed, inverted) = inverse_of_lower(queue, Diag::NonUnit, lu.view().t(), &ready)?;
    let solved = trsm(queue, Uplo::Upper, Diag::Unit, T::ONE, lu.view().t(), &mut transposed, &[&inverted])?;
    let permuted = Interchanges::of(0..n).undone().make(queue, pivots, transposed.view_mut(), &solved)?;
    copy(queue, transposed.t(), lu, &[&permuted])
}

pub(super) fn side_of_factors<T: Real>(queue: &Queue, lu: MatRef<'_, T>, pivots: MatRef<'_, i32>) -> Result<usize> {
    let n = lu.side("the factors", queue.site())?;
    pivots.expect("the pivots", (n, 1), queue.site()).map(|()| n)
}

/// Solves with `L·U` or its transpose.
pub(super) fn substitute<T: Real>(
    queue: &Queue,
    trans: Trans,
    lu: MatRef<'_, T>,
    mut b: MatMut<'_, T>,
    ready: &Event,
) -> Result<Event> {
    let (factors, lower, upper) =
        if trans == Trans::No { (lu, Diag::Unit, Diag::NonUnit) } else { (lu.t(), Diag::NonUnit, Diag::Unit) };
    let forward = trsm(queue, Uplo::Lower, lower, T::ONE, factors, &mut b, &[ready])?;
    trsm(queue, Uplo::Upper, upper, T::ONE, factors, b, &[&forward])
}
