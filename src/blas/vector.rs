//! Operations on vectors.

use crate::array::{AsMatMut, AsMatRef, AsVecRef, Real, Scalar};
use crate::error::Result;
use crate::ops::fold::{Combine, Fold, Term};
use crate::ops::{Update, find_extreme, update, update_in_place};
use crate::runtime::{Event, Queue};

/// `y ← α·x + y`, on vectors or matrices.
///
/// ```
/// # use clflow::{Queue, Vector, blas, ndarray::array};
/// # let queue = Queue::new()?;
/// let x = Vector::from_ndarray(&queue, &[1.0_f32, 2.0])?;
/// let mut y = Vector::from_ndarray(&queue, &[10.0, 20.0])?;
/// let added = blas::axpy(&queue, 3.0, &x, &mut y, &[])?;
/// assert_eq!(y.to_ndarray(&queue, &[&added])?, array![13.0, 26.0]);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn axpy<T: Real>(
    queue: &Queue,
    alpha: T,
    x: impl AsMatRef<T>,
    mut y: impl AsMatMut<T>,
    deps: &[&Event],
) -> Result<Event> {
    update(&queue.call("axpy"), Update::AddMultiple(alpha), x.as_mat_ref(), y.as_mat_mut(), deps)
}

/// `y ← α·y`, on a vector or matrix. NaN stays NaN even when α is 0; [`fill`](crate::ops::fill) clears it.
///
/// ```
/// # use clflow::{Queue, Vector, blas, ndarray::array};
/// # let queue = Queue::new()?;
/// let mut y = Vector::from_ndarray(&queue, &[1.0_f32, 2.0])?;
/// let scaled = blas::scale(&queue, 0.5, &mut y, &[])?;
/// assert_eq!(y.to_ndarray(&queue, &[&scaled])?, array![0.5, 1.0]);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn scale<T: Real>(queue: &Queue, alpha: T, mut y: impl AsMatMut<T>, deps: &[&Event]) -> Result<Event> {
    update_in_place(&queue.call("scale"), Update::Scale(alpha), y.as_mat_mut(), deps)
}

/// `out ← xᵀy`; 0 for empty vectors.
///
/// ```
/// # use clflow::{Queue, Scalar, Vector, blas};
/// # let queue = Queue::new()?;
/// let x = Vector::from_ndarray(&queue, &[1.0_f32, 2.0])?;
/// let mut product = Scalar::new(&queue, 0.0)?;
/// let multiplied = blas::dot(&queue, &x, &x, &mut product, &[])?;
/// assert_eq!(product.get(&queue, &[&multiplied])?, 5.0);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn dot<T: Real>(
    queue: &Queue,
    x: impl AsVecRef<T>,
    y: impl AsVecRef<T>,
    out: &mut Scalar<T>,
    deps: &[&Event],
) -> Result<Event> {
    let queue = &queue.call("dot");
    let (x, y) = (x.as_mat_ref(), y.as_mat_ref());
    x.check_same_shape(y, queue.site())?;
    Fold::new(Term::Product(y), Combine::Sum).columns(queue, x, out.as_mat_mut(), deps)
}

/// `out ← ‖x‖₂`, with no overflow or underflow on the way: 0 for an empty vector, and NaN if an element is NaN.
///
/// ```
/// # use clflow::{Queue, Scalar, Vector, blas};
/// # let queue = Queue::new()?;
/// let x = Vector::from_ndarray(&queue, &[3e30_f32, 4e30])?;
/// let mut norm = Scalar::new(&queue, 0.0)?;
/// let measured = blas::nrm2(&queue, &x, &mut norm, &[])?;
/// assert!((norm.get(&queue, &[&measured])? / 5e30 - 1.0).abs() < 1e-6);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn nrm2<T: Real>(queue: &Queue, x: impl AsVecRef<T>, out: &mut Scalar<T>, deps: &[&Event]) -> Result<Event> {
    let queue = &queue.call("nrm2");
    let (x, out) = (x.as_mat_ref(), out.as_mat_mut());
    let ready = queue.admit(&[x.access()], &[out.access()], deps)?;
    let mut largest = Scalar::workspace(queue, &[&ready])?;
    let sized = Fold::new(Term::Magnitude, Combine::Max).columns(queue, x, largest.as_mat_mut(), &[&ready])?;
    Fold::new(Term::Norm(largest.as_mat_ref()), Combine::Sum).columns(queue, x, out, &[&sized])
}

/// The index, from 0, of the element of largest magnitude: the first on ties, the first NaN if there is one, and −1 for
/// an empty vector.
///
/// ```
/// # use clflow::{Queue, Scalar, Vector, blas};
/// # let queue = Queue::new()?;
/// let x = Vector::from_ndarray(&queue, &[1.0_f32, -3.0, 3.0])?;
/// let mut index = Scalar::new(&queue, 0)?;
/// let found = blas::iamax(&queue, &x, &mut index, &[])?;
/// assert_eq!(index.get(&queue, &[&found])?, 1);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn iamax<T: Real>(queue: &Queue, x: impl AsVecRef<T>, index: &mut Scalar<i64>, deps: &[&Event]) -> Result<Event> {
    find_extreme(&queue.call("iamax"), T::ONE, x.as_mat_ref(), index, deps)
}

/// The index, from 0, of the element of smallest magnitude: the first on ties, the first NaN if there is one, and −1
/// for an empty vector.
///
/// ```
/// # use clflow::{Queue, Scalar, Vector, blas};
/// # let queue = Queue::new()?;
/// let x = Vector::from_ndarray(&queue, &[-3.0_f32, 1.0, -1.0])?;
/// let mut index = Scalar::new(&queue, 0)?;
/// let found = blas::iamin(&queue, &x, &mut index, &[])?;
/// assert_eq!(index.get(&queue, &[&found])?, 1);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn iamin<T: Real>(queue: &Queue, x: impl AsVecRef<T>, index: &mut Scalar<i64>, deps: &[&Event]) -> Result<Event> {
    find_extreme(&queue.call("iamin"), -T::ONE, x.as_mat_ref(), index, deps)
}
