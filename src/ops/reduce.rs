//! Sums, means and extremes.

use super::fold::{Combine, Fold, Term};
use crate::array::{AsMatMut, AsMatRef, AsVecMut, MatMut, MatRef, Real, Scalar};
use crate::error::Result;
use crate::runtime::{Event, Queue};

/// What to compute from a set of elements. Each gives NaN if any element is NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reduction {
    /// The sum; 0 for no elements.
    Sum,
    /// The sum of the squares; 0 for no elements. It can overflow where [`nrm2`](crate::blas::nrm2) does not.
    SumOfSquares,
    /// The sum divided by the count; NaN for no elements.
    Mean,
    /// The smallest; +∞ for no elements.
    Min,
    /// The largest; −∞ for no elements.
    Max,
}

impl Reduction {
    pub(crate) fn of<T: Real>(self, count: usize) -> Fold<'static, T> {
        match self {
            Self::Sum => Fold::new(Term::Value, Combine::Sum),
            Self::SumOfSquares => Fold::new(Term::Square, Combine::Sum),
            Self::Mean => Fold { divisor: T::from_f64(count as f64), ..Fold::new(Term::Value, Combine::Sum) },
            Self::Min => Fold::new(Term::Value, Combine::Min),
            Self::Max => Fold::new(Term::Value, Combine::Max),
        }
    }
}

/// Reduces every element of a vector or matrix to one number.
///
/// ```
/// # use clflow::{Matrix, Queue, Scalar, ndarray::array, ops::{self, Reduction}};
/// # let queue = Queue::new()?;
/// let a = Matrix::from_ndarray(&queue, &array![[1.0_f32, 2.0], [3.0, 4.0]])?;
/// let mut mean = Scalar::new(&queue, 0.0)?;
/// let reduced = ops::reduce(&queue, Reduction::Mean, &a, &mut mean, &[])?;
/// assert_eq!(mean.get(&queue, &[&reduced])?, 2.5);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn reduce<T: Real>(
    queue: &Queue,
    reduction: Reduction,
    a: impl AsMatRef<T>,
    out: &mut Scalar<T>,
    deps: &[&Event],
) -> Result<Event> {
    let a = a.as_mat_ref();
    reduction.of(a.layout.len()).all(&queue.call("reduce"), a, out.as_mat_mut(), deps)
}

/// Reduces row i of `a` to `out[i]`.
///
/// ```
/// # use clflow::{Matrix, Queue, Vector, ndarray::array, ops::{self, Reduction}};
/// # let queue = Queue::new()?;
/// let a = Matrix::from_ndarray(&queue, &array![[1.0_f32, 2.0], [3.0, 4.0]])?;
/// let mut sums = Vector::zeros(&queue, 2)?;
/// let reduced = ops::reduce_rows(&queue, Reduction::Sum, &a, &mut sums, &[])?;
/// assert_eq!(sums.to_ndarray(&queue, &[&reduced])?, array![3.0, 7.0]);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn reduce_rows<T: Real>(
    queue: &Queue,
    reduction: Reduction,
    a: impl AsMatRef<T>,
    mut out: impl AsVecMut<T>,
    deps: &[&Event],
) -> Result<Event> {
    reduce_lines(&queue.call("reduce_rows"), reduction, "rows", a.as_mat_ref().t(), out.as_mat_mut(), deps)
}

/// Reduces column j of `a` to `out[j]`.
///
/// ```
/// # use clflow::{Matrix, Queue, Vector, ndarray::array, ops::{self, Reduction}};
/// # let queue = Queue::new()?;
/// let a = Matrix::from_ndarray(&queue, &array![[1.0_f32, 4.0], [3.0, 2.0]])?;
/// let mut largest = Vector::zeros(&queue, 2)?;
/// let reduced = ops::reduce_cols(&queue, Reduction::Max, &a, &mut largest, &[])?;
/// assert_eq!(largest.to_ndarray(&queue, &[&reduced])?, array![3.0, 4.0]);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn reduce_cols<T: Real>(
    queue: &Queue,
    reduction: Reduction,
    a: impl AsMatRef<T>,
    mut out: impl AsVecMut<T>,
    deps: &[&Event],
) -> Result<Event> {
    reduce_lines(&queue.call("reduce_cols"), reduction, "columns", a.as_mat_ref(), out.as_mat_mut(), deps)
}

/// Reduces the columns of `a`, which the user knows as `lines`.
fn reduce_lines<T: Real>(
    queue: &Queue,
    reduction: Reduction,
    lines: &str,
    a: MatRef<'_, T>,
    out: MatMut<'_, T>,
    deps: &[&Event],
) -> Result<Event> {
    if out.nrows() != a.ncols() {
        let message =
            format!("A has {} {lines} but the output has {} elements; they must be equal", a.ncols(), out.nrows());
        return Err(queue.site().shape(message));
    }
    reduction.of(a.nrows()).columns(queue, a, out, deps)
}

/// The smallest element on the diagonal of `a`: NaN if one is NaN, and +∞ if there are none.
///
/// ```
/// # use clflow::{Matrix, Queue, Scalar, ndarray::array, ops};
/// # let queue = Queue::new()?;
/// let a = Matrix::from_ndarray(&queue, &array![[5.0_f32, 1.0], [1.0, 4.0]])?;
/// let mut smallest = Scalar::new(&queue, 0.0)?;
/// let found = ops::diagonal_min(&queue, &a, &mut smallest, &[])?;
/// assert_eq!(smallest.get(&queue, &[&found])?, 4.0);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn diagonal_min<T: Real>(
    queue: &Queue,
    a: impl AsMatRef<T>,
    out: &mut Scalar<T>,
    deps: &[&Event],
) -> Result<Event> {
    reduce(&queue.call("diagonal_min"), Reduction::Min, a.as_mat_ref().diagonal(), out, deps)
}
