//! Arrays over a caller's buffers, and lending ours.

use super::layout::Layout;
use super::{AsMatMut, AsMatRef, Element, Matrix, Vector};
use crate::cl_sys::cl_mem;
use crate::error::{CallSite, Result};
use crate::runtime::{Access, Allocation, Context, Event, Loan, Queue};

impl<T: Element> Vector<T> {
    /// A vector over the first `len` elements of the caller's `buffer`. [`Matrix::from_buffer`] makes a matrix of it.
    ///
    /// # Safety
    /// The handle must be valid. Hazards are tracked for this vector and its shares only, so the caller must order
    /// every other use of the buffer with events.
    #[track_caller]
    pub unsafe fn adopt(context: &Context, buffer: cl_mem, len: usize) -> Result<Self> {
        let (bytes, site) = (len.saturating_mul(size_of::<T>()), CallSite::here("Vector::adopt"));
        // SAFETY: the caller vouches for the handle.
        let allocation = unsafe { Allocation::adopt(context, buffer, bytes, site) }?;
        Ok(Self(Matrix::over(allocation, Layout::column_major(len, 1))))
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
