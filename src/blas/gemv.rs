//! The product of a matrix and a vector.

use crate::array::{AsMatRef, AsVecMut, AsVecRef, Real};
use crate::error::Result;
use crate::ops::fold::{Combine, Fold, Term};
use crate::runtime::{Event, Queue};

/// `y ← α·A·x + β·y`. With `alpha == 0`, `a` and `x` are not read.
///
/// ```
/// # use clflow::{Matrix, Queue, Vector, blas, ndarray::array};
/// # let queue = Queue::new()?;
/// let a = Matrix::from_ndarray(&queue, &array![[1.0_f32, 2.0], [3.0, 4.0]])?;
/// let (x, mut y) = (Vector::from_ndarray(&queue, &[1.0, 1.0])?, Vector::zeros(&queue, 2)?);
/// let multiplied = blas::gemv(&queue, 1.0, a.t(), &x, 0.0, &mut y, &[])?;
/// assert_eq!(y.to_ndarray(&queue, &[&multiplied])?, array![4.0, 6.0]);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn gemv<T: Real>(
    queue: &Queue,
    alpha: T,
    a: impl AsMatRef<T>,
    x: impl AsVecRef<T>,
    beta: T,
    mut y: impl AsVecMut<T>,
    deps: &[&Event],
) -> Result<Event> {
    let queue = &queue.call("gemv");
    let (a, x, y) = (a.as_mat_ref(), x.as_mat_ref(), y.as_mat_mut());
    if (y.nrows(), x.nrows()) != a.shape() {
        let (shape, x, y) = (a.layout, x.nrows(), y.nrows());
        let message =
            format!("A is {shape}, x has {x} elements and y has {y}; x must match A's columns and y its rows");
        return Err(queue.site().shape(message));
    }
    let terms = if alpha == T::ZERO { 0 } else { a.ncols() };
    let factors = x.block(..terms, ..)?;
    Fold { alpha, beta, ..Fold::new(Term::Product(factors), Combine::Sum) }.columns(
        queue,
        a.block(.., ..terms)?.t(),
        y,
        deps,
    )
}
