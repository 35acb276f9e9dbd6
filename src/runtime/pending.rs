//! Transfers in flight.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{self, Poll, ready};

use super::Event;
use super::driver::RawEvent;
use crate::error::Result;

/// A value on its way from the device, or a buffer on its way back from an upload: [`wait`](Self::wait) for it or
/// `.await` it. It owns the memory that the device uses, so it can be sent to another thread or dropped at any time.
///
/// ```
/// use clflow::{Queue, Vector, ndarray::array};
///
/// let queue = Queue::new()?;
/// let x = Vector::from_ndarray(&queue, &array![1.0_f32, 2.0])?;
/// let pending = x.download(&queue, &[])?;
/// assert_eq!(pollster::block_on(pending)?, array![1.0, 2.0]);
/// # Ok::<(), clflow::Error>(())
/// ```
#[must_use = "dropping a transfer discards its host memory"]
pub struct Pending<T: 'static> {
    event: Event,
    /// The command that uses the host memory, until the value is taken.
    transfer: Option<Arc<RawEvent>>,
    /// Owns the host memory, and makes the value from it.
    finish: Option<Box<dyn FnOnce() -> T + Send>>,
}

impl<T: Send + 'static> Pending<T> {
    pub(super) fn new(event: Event, transfer: Option<Arc<RawEvent>>, storage: T) -> Self {
        Self { event, transfer, finish: Some(Box::new(|| storage)) }
    }

    /// A value that no command uses.
    pub(crate) fn ready_after(event: Event, value: T) -> Self {
        Self::new(event, None, value)
    }

    /// Completes with `later`, which must come after the transfer.
    pub(crate) fn until(mut self, later: Event) -> Self {
        self.event = later;
        self
    }

    /// As [`Self::wait`], and the transfer has ended even if that fails. For memory that is only borrowed.
    pub(crate) fn outwait(self) -> Result<T> {
        // A failure is for the event to report.
        let _ = self.transfer.as_ref().map(|transfer| transfer.wait());
        self.wait()
    }

    pub(crate) fn map<U>(mut self, convert: impl FnOnce(T) -> U + Send + 'static) -> Pending<U> {
        let finish = self.finish.take().map(|finish| Box::new(|| convert(finish())) as Box<dyn FnOnce() -> U + Send>);
        Pending { event: self.event.clone(), transfer: self.transfer.take(), finish }
    }
}

impl<T> Pending<T> {
    /// Completes when the transfer has ended. Later calls that use its device array depend on this.
    pub fn event(&self) -> &Event {
        &self.event
    }

    /// Blocks until the value has arrived.
    #[track_caller]
    pub fn wait(mut self) -> Result<T> {
        self.event.wait()?;
        self.take()
    }

    fn take(&mut self) -> Result<T> {
        self.transfer = None;
        let taken = || crate::CallSite::here("Pending").invalid("the value was already taken by an earlier poll");
        self.finish.take().map(|finish| finish()).ok_or_else(taken)
    }
}

impl<T> Future for Pending<T> {
    type Output = Result<T>;

    fn poll(mut self: Pin<&mut Self>, task: &mut task::Context<'_>) -> Poll<Self::Output> {
        Poll::Ready(ready!(Pin::new(&mut self.event).poll(task)).and_then(|()| self.take()))
    }
}

impl<T> Drop for Pending<T> {
    fn drop(&mut self) {
        if let (Some(transfer), Some(storage)) = (self.transfer.take(), self.finish.take()) {
            transfer.keep_until_ended(storage);
        }
    }
}

impl<T> fmt::Debug for Pending<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Pending").field(&self.event).finish()
    }
}
