//! One number on the device.

use std::fmt;

use super::matrix::show;
use super::{Element, Matrix};
use crate::error::Result;
use crate::runtime::{Event, Pending, Queue};

/// One number in device memory, where a reduction leaves its result without a wait. Primitives also accept it as a
/// vector of length one.
///
/// ```
/// use clflow::{Queue, Scalar, blas};
///
/// let queue = Queue::new()?;
/// let mut total = Scalar::new(&queue, 1.0_f32)?;
/// let added = blas::axpy(&queue, 2.0, &Scalar::new(&queue, 3.0)?, &mut total, &[])?;
/// assert_eq!(total.get(&queue, &[&added])?, 7.0);
/// # Ok::<(), clflow::Error>(())
/// ```
#[derive(Debug)]
pub struct Scalar<T>(pub(super) Matrix<T>);

impl<T: Element> Scalar<T> {
    /// Dirty memory, for commands that come after `deps`.
    pub(crate) fn workspace(queue: &Queue, deps: &[&Event]) -> Result<Self> {
        Matrix::workspace(queue, 1, 1, deps).map(Self)
    }

    /// A scalar that holds `value`.
    #[track_caller]
    pub fn new(queue: &Queue, value: T) -> Result<Self> {
        Matrix::from_ndarray(&queue.call("Scalar::new"), &[[value]]).map(Self)
    }

    /// A shallow copy: another handle on the same memory.
    pub fn share(&self) -> Self {
        Self(self.0.share())
    }

    /// Starts a download after `deps`, without waiting.
    #[track_caller]
    pub fn download(&self, queue: &Queue, deps: &[&Event]) -> Result<Pending<T>> {
        Ok(self.0.download(queue, deps)?.map(|array| array[(0, 0)]))
    }

    /// Reads the value after `deps`, and waits.
    #[track_caller]
    pub fn get(&self, queue: &Queue, deps: &[&Event]) -> Result<T> {
        self.0.get(queue, (0, 0), deps)
    }

    /// Sets the value.
    #[track_caller]
    pub fn set(&mut self, queue: &Queue, value: T, deps: &[&Event]) -> Result<Event> {
        self.0.set(queue, (0, 0), value, deps)
    }
}

impl<T: Element> fmt::Display for Scalar<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        show(self.0.snapshot().map(|array| array[(0, 0)]), f)
    }
}
