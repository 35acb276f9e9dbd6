//! Updating each element of an array.

use crate::array::{AsMatMut, AsMatRef, MatMut, MatRef, Matrix, Real, Tiles, Vector};
use crate::error::Result;
use crate::kernels::ops::Program;
use crate::kernels::shared::Operation;
use crate::runtime::{Event, Queue};

/// The new value of y.
#[derive(Clone, Copy)]
pub(crate) enum Update<T> {
    /// y + α·x
    AddMultiple(T),
    /// y·x
    Multiply,
    /// y / x
    Divide,
    /// α·y
    Scale(T),
    /// y + α
    Shift(T),
}

/// Updates `y` from the equally shaped `x`.
pub(crate) fn update<T: Real>(
    queue: &Queue,
    how: Update<T>,
    x: MatRef<'_, T>,
    y: MatMut<'_, T>,
    deps: &[&Event],
) -> Result<Event> {
    x.check_same_shape(y.view(), queue.site())?;
    queue.refuse_overlap(&[x.access()], &[y.access()])?;
    launch(queue, how, x, y, deps)
}

/// Updates `y` in a way that needs no x.
pub(crate) fn update_in_place<T: Real>(
    queue: &Queue,
    how: Update<T>,
    y: MatMut<'_, T>,
    deps: &[&Event],
) -> Result<Event> {
    launch(queue, how, y.alias(), y, deps)
}

fn launch<T: Real>(
    queue: &Queue,
    how: Update<T>,
    x: MatRef<'_, T>,
    y: MatMut<'_, T>,
    deps: &[&Event],
) -> Result<Event> {
    let (operation, alpha) = match how {
        Update::AddMultiple(alpha) => (Operation::AddMultiple, alpha),
        Update::Multiply => (Operation::Multiply, T::ONE),
        Update::Divide => (Operation::Divide, T::ONE),
        Update::Scale(alpha) => (Operation::Scale, alpha),
        Update::Shift(alpha) => (Operation::Shift, alpha),
    };
    let (x, mut y, tiles, count) = Tiles::align(x, y, queue.group_size());
    // A graph can merge only launches of one group.
    let single =
        (queue.is_recording() && y.ncols() == 1).then(|| Tiles::single(y.nrows(), queue.group_size())).flatten();
    let (tiles, count) = single.map_or((tiles, count), |tiles| (tiles, 1));
    Program::new(queue, &[])?.update(&x, &mut y, tiles, operation, alpha).merging(series::<T>).run(queue, count, deps)
}

fn series<T: Real>(queue: &Queue) -> Result<crate::Program> {
    queue.program(crate::runtime::programs::SERIES, [&[("REAL_BITS", 8 * size_of::<T>())], &[]])
}

/// `y ← y ∘ x`, element by element, on vectors or matrices.
///
/// ```
/// # use clflow::{Queue, Vector, ndarray::array, ops};
/// # let queue = Queue::new()?;
/// let mut y = Vector::from_ndarray(&queue, &[2.0_f32, 3.0])?;
/// let multiplied = ops::multiply(&queue, &Vector::from_ndarray(&queue, &[4.0, 5.0])?, &mut y, &[])?;
/// assert_eq!(y.to_ndarray(&queue, &[&multiplied])?, array![8.0, 15.0]);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn multiply<T: Real>(
    queue: &Queue,
    x: impl AsMatRef<T>,
    mut y: impl AsMatMut<T>,
    deps: &[&Event],
) -> Result<Event> {
    update(&queue.call("multiply"), Update::Multiply, x.as_mat_ref(), y.as_mat_mut(), deps)
}

/// `y ← y / x`, element by element, on vectors or matrices. A true division, not a product with a reciprocal.
///
/// ```
/// # use clflow::{Queue, Vector, ndarray::array, ops};
/// # let queue = Queue::new()?;
/// let mut y = Vector::from_ndarray(&queue, &[8.0_f32, 15.0])?;
/// let divided = ops::divide(&queue, &Vector::from_ndarray(&queue, &[4.0, 5.0])?, &mut y, &[])?;
/// assert_eq!(y.to_ndarray(&queue, &[&divided])?, array![2.0, 3.0]);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn divide<T: Real>(queue: &Queue, x: impl AsMatRef<T>, mut y: impl AsMatMut<T>, deps: &[&Event]) -> Result<Event> {
    update(&queue.call("divide"), Update::Divide, x.as_mat_ref(), y.as_mat_mut(), deps)
}

impl<T: Real> Matrix<T> {
    /// Adds `value` to one element, on the device.
    #[track_caller]
    pub fn add_to(&mut self, queue: &Queue, (i, j): (usize, usize), value: T, deps: &[&Event]) -> Result<Event> {
        update_in_place(&queue.call("add_to"), Update::Shift(value), self.view_mut().block(i..=i, j..=j)?, deps)
    }

    /// Subtracts `value` from one element, on the device.
    #[track_caller]
    pub fn subtract_from(&mut self, queue: &Queue, index: (usize, usize), value: T, deps: &[&Event]) -> Result<Event> {
        self.add_to(&queue.call("subtract_from"), index, -value, deps)
    }
}

impl<T: Real> Vector<T> {
    /// Adds `value` to one element, on the device.
    #[track_caller]
    pub fn add_to(&mut self, queue: &Queue, i: usize, value: T, deps: &[&Event]) -> Result<Event> {
        self.0.add_to(queue, (i, 0), value, deps)
    }

    /// Subtracts `value` from one element, on the device.
    #[track_caller]
    pub fn subtract_from(&mut self, queue: &Queue, i: usize, value: T, deps: &[&Event]) -> Result<Event> {
        self.0.subtract_from(queue, (i, 0), value, deps)
    }
}
