//! The owned device vector.

use std::fmt;

use ndarray::{Array1, ArrayView1, AsArray, Axis};

use super::matrix::show;
use super::{Element, Matrix, Scalar, VecMut, VecRef};
use crate::error::Result;
use crate::runtime::{Event, Pending, Queue};

/// A contiguous vector in device memory. It behaves as a [`Matrix`] of one column does, and is accepted as one.
///
/// ```
/// use clflow::{Queue, Vector};
///
/// let queue = Queue::new()?;
/// let x = Vector::from_ndarray(&queue, &[1.0_f32, 2.0, 3.0])?;
/// assert_eq!(x.view().step_by(2)?.to_ndarray(&queue, &[])?.to_vec(), [1.0, 3.0]);
/// # Ok::<(), clflow::Error>(())
/// ```
#[derive(Debug)]
pub struct Vector<T>(pub(crate) Matrix<T>);

impl<T: Element> Vector<T> {
    /// Dirty memory, for commands that come after `deps`.
    pub(crate) fn workspace(queue: &Queue, len: usize, deps: &[&Event]) -> Result<Self> {
        Matrix::workspace(queue, len, 1, deps).map(Self)
    }

    /// A vector of zeros.
    #[track_caller]
    pub fn zeros(queue: &Queue, len: usize) -> Result<Self> {
        Matrix::zeros(queue, len, 1).map(Self)
    }

    /// Uploads a slice, or an array or view with any stride. It is free again on return.
    #[track_caller]
    pub fn from_ndarray<'a>(queue: &Queue, array: impl AsArray<'a, T>) -> Result<Self> {
        let array: ArrayView1<'_, T> = array.into();
        Matrix::from_ndarray(queue, array.insert_axis(Axis(1))).map(Self)
    }

    /// A shallow copy: another handle on the same memory.
    pub fn share(&self) -> Self {
        Self(self.0.share())
    }

    /// One element as a scalar that [shares](Self::share) its memory, to give a reduction's result a place or to read
    /// it as a coefficient.
    ///
    /// ```
    /// use clflow::{Queue, Vector, blas, ndarray::array};
    ///
    /// let queue = Queue::new()?;
    /// let (x, history) = (Vector::from_ndarray(&queue, &[3.0_f32, 4.0])?, Vector::zeros(&queue, 3)?);
    /// blas::dot(&queue, &x, &x, &mut history.element(1)?, &[])?;
    /// assert_eq!(history.to_ndarray(&queue, &[])?, array![0.0, 25.0, 0.0]);
    /// # Ok::<(), clflow::Error>(())
    /// ```
    #[track_caller]
    pub fn element(&self, i: usize) -> Result<Scalar<T>> {
        self.0.element((i, 0))
    }

    /// A deep copy, made after `deps`, and the event of its making.
    #[track_caller]
    pub fn copy(&self, queue: &Queue, deps: &[&Event]) -> Result<(Self, Event)> {
        self.0.copy(queue, deps).map(|(copy, copied)| (Self(copy), copied))
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.0.nrows()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// A view of all of it, to slice and read.
    pub fn view(&self) -> VecRef<'_, T> {
        VecRef(self.0.view())
    }

    /// A view of all of it, to slice and write.
    pub fn view_mut(&mut self) -> VecMut<'_, T> {
        VecMut(self.0.view())
    }

    /// Starts a download after `deps`, without waiting.
    #[track_caller]
    pub fn download(&self, queue: &Queue, deps: &[&Event]) -> Result<Pending<Array1<T>>> {
        self.view().download(queue, deps)
    }

    /// Downloads after `deps`, and waits.
    #[track_caller]
    pub fn to_ndarray(&self, queue: &Queue, deps: &[&Event]) -> Result<Array1<T>> {
        self.view().to_ndarray(queue, deps)
    }

    /// Sets every element to zero.
    #[track_caller]
    pub fn zero(&mut self, queue: &Queue, deps: &[&Event]) -> Result<Event> {
        self.0.zero(queue, deps)
    }

    /// Sets every element to `value`.
    #[track_caller]
    pub fn fill(&mut self, queue: &Queue, value: T, deps: &[&Event]) -> Result<Event> {
        self.0.fill(queue, value, deps)
    }

    /// Reads one element after `deps`, and waits.
    #[track_caller]
    pub fn get(&self, queue: &Queue, i: usize, deps: &[&Event]) -> Result<T> {
        self.0.get(queue, (i, 0), deps)
    }

    /// Sets one element.
    #[track_caller]
    pub fn set(&mut self, queue: &Queue, i: usize, value: T, deps: &[&Event]) -> Result<Event> {
        self.0.set(queue, (i, 0), value, deps)
    }
}

impl<T: Element> fmt::Display for Vector<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        show(self.0.snapshot().map(|column| column.index_axis_move(Axis(1), 0)), f)
    }
}
