//! Making a symmetric or a triangular matrix from one triangle.

use crate::array::{AsMatMut, MatMut, Real, Tiles, Uplo};
use crate::error::Result;
use crate::kernels::ops::Program;
use crate::runtime::{Event, Launch, Queue};

/// Copies the triangle `from` of the square matrix `a` over the other one, which is not read.
///
/// ```
/// # use clflow::{Matrix, Queue, Uplo, ndarray::array, ops};
/// # let queue = Queue::new()?;
/// let mut a = Matrix::from_ndarray(&queue, &array![[1.0_f32, 0.0], [2.0, 3.0]])?;
/// let mirrored = ops::mirror(&queue, Uplo::Lower, &mut a, &[])?;
/// assert_eq!(a.to_ndarray(&queue, &[&mirrored])?, array![[1.0, 2.0], [2.0, 3.0]]);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn mirror<T: Real>(queue: &Queue, from: Uplo, mut a: impl AsMatMut<T>, deps: &[&Event]) -> Result<Event> {
    overwrite_other(&queue.call("mirror"), from, a.as_mat_mut(), deps, Program::mirror_lower)
}

/// Sets the square matrix `a` to zero outside the triangle `uplo`.
///
/// ```
/// # use clflow::{Matrix, Queue, Uplo, ndarray::array, ops};
/// # let queue = Queue::new()?;
/// let mut a = Matrix::from_ndarray(&queue, &array![[1.0_f32, 9.0], [2.0, 3.0]])?;
/// let cleared = ops::keep_triangle(&queue, Uplo::Lower, &mut a, &[])?;
/// assert_eq!(a.to_ndarray(&queue, &[&cleared])?, array![[1.0, 0.0], [2.0, 3.0]]);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn keep_triangle<T: Real>(queue: &Queue, uplo: Uplo, mut a: impl AsMatMut<T>, deps: &[&Event]) -> Result<Event> {
    overwrite_other(&queue.call("keep_triangle"), uplo, a.as_mat_mut(), deps, Program::keep_lower)
}

fn overwrite_other<'m, T: Real>(
    queue: &Queue,
    kept: Uplo,
    a: MatMut<'m, T>,
    deps: &[&Event],
    kernel: impl for<'a> FnOnce(&Program<T>, Tiles, &'a mut MatMut<'m, T>) -> Launch<'a>,
) -> Result<Event> {
    a.view().side("A", queue.site())?;
    let ready = queue.admit(&[], &[a.access()], deps)?;
    let (tiles, count) = Tiles::cover(a.shape(), true, queue.group_size());
    kernel(&Program::new(queue, &[])?, tiles, &mut a.with_lower(kept)).run(queue, count, &[&ready])
}
