//! Combining each row or column of a matrix with one element of a vector.

use super::{Update, update};
use crate::array::{AsMatMut, AsVecRef, MatMut, MatRef, Real};
use crate::error::Result;
use crate::runtime::{Event, Queue};

#[derive(Clone, Copy)]
enum Each {
    Row,
    Column,
}

fn broadcast<T: Real>(
    queue: &Queue,
    how: Update<T>,
    each: Each,
    x: MatRef<'_, T>,
    a: MatMut<'_, T>,
    deps: &[&Event],
) -> Result<Event> {
    let shape = a.layout();
    let (a, line) = match each {
        Each::Row => (a, "row"),
        Each::Column => (a.t(), "column"),
    };
    if x.nrows() != a.nrows() {
        let message = format!("A is {shape} but x has {} elements; x needs one for each {line}", x.nrows());
        return Err(queue.site().shape(message));
    }
    update(queue, how, x.repeated(a.ncols()), a, deps)
}

/// Multiplies row i of `a` by `x[i]`.
///
/// ```
/// # use clflow::{Matrix, Queue, Vector, ndarray::array, ops};
/// # let queue = Queue::new()?;
/// let mut a = Matrix::from_ndarray(&queue, &array![[8.0_f32, 12.0], [16.0, 20.0]])?;
/// let done = ops::multiply_rows(&queue, &Vector::from_ndarray(&queue, &[2.0, 4.0])?, &mut a, &[])?;
/// assert_eq!(a.to_ndarray(&queue, &[&done])?, array![[16.0, 24.0], [64.0, 80.0]]);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn multiply_rows<T: Real>(
    queue: &Queue,
    x: impl AsVecRef<T>,
    mut a: impl AsMatMut<T>,
    deps: &[&Event],
) -> Result<Event> {
    broadcast(&queue.call("multiply_rows"), Update::Multiply, Each::Row, x.as_mat_ref(), a.as_mat_mut(), deps)
}

/// Multiplies column j of `a` by `x[j]`.
///
/// ```
/// # use clflow::{Matrix, Queue, Vector, ndarray::array, ops};
/// # let queue = Queue::new()?;
/// let mut a = Matrix::from_ndarray(&queue, &array![[8.0_f32, 12.0], [16.0, 20.0]])?;
/// let done = ops::multiply_cols(&queue, &Vector::from_ndarray(&queue, &[2.0, 4.0])?, &mut a, &[])?;
/// assert_eq!(a.to_ndarray(&queue, &[&done])?, array![[16.0, 48.0], [32.0, 80.0]]);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn multiply_cols<T: Real>(
    queue: &Queue,
    x: impl AsVecRef<T>,
    mut a: impl AsMatMut<T>,
    deps: &[&Event],
) -> Result<Event> {
    broadcast(&queue.call("multiply_cols"), Update::Multiply, Each::Column, x.as_mat_ref(), a.as_mat_mut(), deps)
}

/// Divides row i of `a` by `x[i]`. A true division, not a product with a reciprocal.
///
/// ```
/// # use clflow::{Matrix, Queue, Vector, ndarray::array, ops};
/// # let queue = Queue::new()?;
/// let mut a = Matrix::from_ndarray(&queue, &array![[8.0_f32, 12.0], [16.0, 20.0]])?;
/// let done = ops::divide_rows(&queue, &Vector::from_ndarray(&queue, &[2.0, 4.0])?, &mut a, &[])?;
/// assert_eq!(a.to_ndarray(&queue, &[&done])?, array![[4.0, 6.0], [4.0, 5.0]]);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn divide_rows<T: Real>(
    queue: &Queue,
    x: impl AsVecRef<T>,
    mut a: impl AsMatMut<T>,
    deps: &[&Event],
) -> Result<Event> {
    broadcast(&queue.call("divide_rows"), Update::Divide, Each::Row, x.as_mat_ref(), a.as_mat_mut(), deps)
}

/// Divides column j of `a` by `x[j]`. A true division, not a product with a reciprocal.
///
/// ```
/// # use clflow::{Matrix, Queue, Vector, ndarray::array, ops};
/// # let queue = Queue::new()?;
/// let mut a = Matrix::from_ndarray(&queue, &array![[8.0_f32, 12.0], [16.0, 20.0]])?;
/// let done = ops::divide_cols(&queue, &Vector::from_ndarray(&queue, &[2.0, 4.0])?, &mut a, &[])?;
/// assert_eq!(a.to_ndarray(&queue, &[&done])?, array![[4.0, 3.0], [8.0, 5.0]]);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn divide_cols<T: Real>(
    queue: &Queue,
    x: impl AsVecRef<T>,
    mut a: impl AsMatMut<T>,
    deps: &[&Event],
) -> Result<Event> {
    broadcast(&queue.call("divide_cols"), Update::Divide, Each::Column, x.as_mat_ref(), a.as_mat_mut(), deps)
}

/// Subtracts `x[i]` from every element of row i of `a`.
///
/// ```
/// # use clflow::{Matrix, Queue, Vector, ndarray::array, ops};
/// # let queue = Queue::new()?;
/// let mut a = Matrix::from_ndarray(&queue, &array![[8.0_f32, 12.0], [16.0, 20.0]])?;
/// let done = ops::subtract_rows(&queue, &Vector::from_ndarray(&queue, &[2.0, 4.0])?, &mut a, &[])?;
/// assert_eq!(a.to_ndarray(&queue, &[&done])?, array![[6.0, 10.0], [12.0, 16.0]]);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn subtract_rows<T: Real>(
    queue: &Queue,
    x: impl AsVecRef<T>,
    mut a: impl AsMatMut<T>,
    deps: &[&Event],
) -> Result<Event> {
    broadcast(
        &queue.call("subtract_rows"),
        Update::AddMultiple(-T::ONE),
        Each::Row,
        x.as_mat_ref(),
        a.as_mat_mut(),
        deps,
    )
}

/// Subtracts `x[j]` from every element of column j of `a`.
///
/// ```
/// # use clflow::{Matrix, Queue, Vector, ndarray::array, ops};
/// # let queue = Queue::new()?;
/// let mut a = Matrix::from_ndarray(&queue, &array![[8.0_f32, 12.0], [16.0, 20.0]])?;
/// let done = ops::subtract_cols(&queue, &Vector::from_ndarray(&queue, &[2.0, 4.0])?, &mut a, &[])?;
/// assert_eq!(a.to_ndarray(&queue, &[&done])?, array![[6.0, 8.0], [14.0, 16.0]]);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn subtract_cols<T: Real>(
    queue: &Queue,
    x: impl AsVecRef<T>,
    mut a: impl AsMatMut<T>,
    deps: &[&Event],
) -> Result<Event> {
    broadcast(
        &queue.call("subtract_cols"),
        Update::AddMultiple(-T::ONE),
        Each::Column,
        x.as_mat_ref(),
        a.as_mat_mut(),
        deps,
    )
}
