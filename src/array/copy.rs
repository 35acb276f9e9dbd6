//! Filling, copying and converting. Transfers need these, so they live here; users find them in `ops`.

use super::{AsMatMut, AsMatRef, Element, MatMut, MatRef, Real, Tiles};
use crate::error::Result;
use crate::kernels::copy::Program;
use crate::runtime::{Event, Queue};

/// Sets every element of `y` to `value`.
///
/// ```
/// # use clflow::{Matrix, Queue, ndarray::array, ops};
/// # let queue = Queue::new()?;
/// let mut a = Matrix::<f32>::zeros(&queue, 2, 2)?;
/// let filled = ops::fill(&queue, a.view_mut().diagonal(), 7.0, &[])?;
/// assert_eq!(a.to_ndarray(&queue, &[&filled])?, array![[7.0, 0.0], [0.0, 7.0]]);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn fill<T: Element>(queue: &Queue, mut y: impl AsMatMut<T>, value: T, deps: &[&Event]) -> Result<Event> {
    let queue = &queue.call("fill");
    let y = y.as_mat_mut();
    let (_, mut y, tiles, count) = Tiles::align(y.0, y, queue.group_size());
    Program::<T>::new(queue, &[])?.fill(&mut y, tiles, value).run(queue, count, deps)
}

/// Copies `x` to `y`, bit for bit. Their shapes must be equal, and their layouts need not be.
///
/// ```
/// # use clflow::{Matrix, Queue, ndarray::array, ops};
/// # let queue = Queue::new()?;
/// let a = Matrix::from_ndarray(&queue, &array![[1.0_f32, 2.0]])?;
/// let mut transposed = Matrix::zeros(&queue, 2, 1)?;
/// let copied = ops::copy(&queue, a.t(), &mut transposed, &[])?;
/// assert_eq!(transposed.to_ndarray(&queue, &[&copied])?, array![[1.0], [2.0]]);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn copy<T: Element>(queue: &Queue, x: impl AsMatRef<T>, mut y: impl AsMatMut<T>, deps: &[&Event]) -> Result<Event> {
    convert(&queue.call("copy"), x.as_mat_ref(), y.as_mat_mut(), deps)
}

/// Converts `x` to `y`'s type, rounding to nearest. What is too large for `f32` becomes infinite.
///
/// ```
/// # use clflow::{Queue, Vector, ndarray::array, ops};
/// # let queue = Queue::new()?;
/// let wide = Vector::from_ndarray(&queue, &array![0.1_f64])?;
/// let mut narrow = Vector::<f32>::zeros(&queue, 1)?;
/// let converted = ops::cast(&queue, &wide, &mut narrow, &[])?;
/// assert_eq!(narrow.get(&queue, 0, &[&converted])?, 0.1_f32);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn cast<S: Real, T: Real>(
    queue: &Queue,
    x: impl AsMatRef<S>,
    mut y: impl AsMatMut<T>,
    deps: &[&Event],
) -> Result<Event> {
    let queue = &queue.call("cast");
    queue.require::<S>().and(queue.require::<T>())?;
    convert(queue, x.as_mat_ref(), y.as_mat_mut(), deps)
}

/// Types of different widths must be reals.
fn convert<S: Element, T: Element>(
    queue: &Queue,
    x: MatRef<'_, S>,
    y: MatMut<'_, T>,
    deps: &[&Event],
) -> Result<Event> {
    x.check_same_shape(y.view(), queue.site())?;
    queue.refuse_overlap(&[x.access()], &[y.access()])?;
    let (x, mut y, tiles, count) = Tiles::align(x, y, queue.group_size());
    Program::<S, T>::new(queue, &[])?.copy(&x, &mut y, tiles).run(queue, count, deps)
}
