//! Arrays over a caller's buffers, and lending ours.

use super::layout::Layout;
use super::{AsMatMut, AsMatRef, Element, Matrix, Vector};
use crate::error::{CallSite, Result};
use crate::runtime::{Access, Allocation, Context, Event, Loan, Queue, cl_mem};

impl<T: Element> Vector<T> {
    /// A vector over all of the caller's `buffer`. [`Matrix::from_buffer`] makes a matrix of it, and
    /// [`as_matrix`](crate::VecRef::as_matrix) one with gaps.
    ///
    /// # Safety
    /// The handle must be valid. Hazards are tracked for this vector and its shares only, so the caller must order
    /// every other use of the buffer with events.
    #[track_caller]
    pub unsafe fn adopt(context: &Context, buffer: cl_mem) -> Result<Self> {
        // SAFETY: the caller vouches for the handle.
        let (allocation, bytes) = unsafe { Allocation::adopt(context, buffer, CallSite::here("Vector::adopt")) }?;
        Ok(Self(Matrix::over(allocation.shared(), Layout::column_major(bytes / size_of::<T>(), 1))))
    }
}

/// The arrays to lend to the caller's own OpenCL code, each marked as read or written.
#[derive(Default)]
#[must_use]
pub struct Lending<'a>(Vec<Access<'a>>);

impl<'a> Lending<'a> {
    /// No arrays yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an array that will only be read.
    pub fn read<T: Element>(mut self, array: &'a impl AsMatRef<T>) -> Self {
        self.0.push(array.as_mat_ref().access());
        self
    }

    /// Adds an array that will be written.
    pub fn write<T: Element>(mut self, array: &'a mut impl AsMatMut<T>) -> Self {
        self.0.push(array.as_mat_mut().access());
        self
    }

    /// Lends them after `deps`, under the queue's hazard policy and without waiting.
    #[track_caller]
    pub fn lend(self, queue: &Queue, deps: &[&Event]) -> Result<Loan<'a>> {
        Loan::new(&queue.call("lend"), self.0, deps)
    }
}
