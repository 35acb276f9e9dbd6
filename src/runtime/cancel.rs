//! Stopping a call that is under way.
//!
//! OpenCL cannot stop a kernel, or take back one that is enqueued. So no launch is long, and a handle that can be
//! cancelled lets only a little work be enqueued ahead of the device.

use std::panic::AssertUnwindSafe;
use std::sync::Mutex;

use super::{Event, Queue, lock};
use crate::error::{Error, Result};

/// Reading or writing a byte takes about as long as this many multiplications.
pub(super) const BYTE_COST: f64 = 8.0;

pub(super) struct Cancellation {
    /// A queue is unwind safe, and a panic in this leaves nothing of it half changed.
    is_wanted: AssertUnwindSafe<Box<dyn Fn() -> bool + Send + Sync>>,
    pace: Mutex<Pace>,
}

#[derive(Default)]
struct Pace {
    /// A launch that the device must finish before the host goes much further, and the work enqueued after it.
    mark: Event,
    work: f64,
}

impl Queue {
    /// A handle on the same queue, whose calls fail with [`Error::Cancelled`] once `is_wanted` returns true.
    ///
    /// It is asked before each launch, on the calling thread. To stop within a second, calls through this handle wait
    /// whenever the device is that far behind, primitives included; so give them no dependency that only the same
    /// thread can complete. A kernel that is being compiled is finished first. The outputs of a cancelled call hold
    /// anything, but moments are as they were, and the queue stays usable.
    ///
    /// ```
    /// use std::sync::Arc;
    /// use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
    ///
    /// use clflow::{Error, LinearRegression, Queue, ndarray::array};
    ///
    /// let stop = Arc::new(AtomicBool::new(false));
    /// let queue = Queue::new()?.cancel_when({
    ///     let stop = Arc::clone(&stop);
    ///     move || stop.load(Relaxed)
    /// });
    /// stop.store(true, Relaxed); // as another thread would
    /// let outcome = LinearRegression::new().fit(&queue, &array![1.0_f32, 2.0], &array![3.0, 5.0]);
    /// assert!(matches!(outcome, Err(Error::Cancelled { .. })));
    /// # Ok::<(), clflow::Error>(())
    /// ```
    #[must_use]
    pub fn cancel_when(&self, is_wanted: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        self.with_cancellation(Cancellation {
            is_wanted: AssertUnwindSafe(Box::new(is_wanted)),
            pace: Mutex::default(),
        })
    }

    pub(crate) fn refuse_cancelled(&self) -> Result<()> {
        let is_wanted = self.cancellation().is_some_and(|cancellation| (cancellation.is_wanted.0)());
        if is_wanted { Err(Error::Cancelled { at: self.site() }) } else { Ok(()) }
    }

    /// Makes a `launch`, unless the call is cancelled. Its `work` is in f64 multiplications.
    pub(super) fn paced(&self, work: impl FnOnce() -> f64, launch: impl FnOnce() -> Result<Event>) -> Result<Event> {
        let Some(Cancellation { pace, .. }) = self.cancellation() else { return launch() };
        let work = work();
        let earlier = {
            let mut pace = lock(pace);
            pace.work += work;
            (pace.work >= self.capabilities().launch_work::<f64>() / 2.0).then(|| std::mem::take(&mut *pace).mark)
        };
        self.refuse_cancelled()?;
        let event = launch()?;
        if let Some(earlier) = earlier {
            lock(pace).mark = event.clone();
            // A failure is for whoever waits on that command to report.
            let _ = earlier.0.commands.iter().try_for_each(|command| command.raw.wait());
        }
        Ok(event)
    }
}
