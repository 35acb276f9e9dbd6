//! Events.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{self, Poll};
use std::time::Duration;

use super::command::{Command, Past};
use super::driver::During;
use super::task::refuse_waiting_for_itself;
use crate::error::{CallSite, Result};

/// The completion of a call's work on the device. Pass it to later calls as a dependency, [`wait`](Self::wait) for it,
/// or `.await` it. Dropping an event neither blocks nor cancels the work.
///
/// The default event is already complete, and suits any context. It starts a loop that threads one event through.
///
/// ```
/// use clflow::{Event, Queue, Vector, ops};
///
/// let queue = Queue::new()?;
/// let (mut x, mut y) = (Vector::<f32>::zeros(&queue, 8)?, Vector::<f32>::zeros(&queue, 8)?);
/// let ones = ops::fill(&queue, &mut x, 1.0, &[])?;
/// let twos = ops::fill(&queue, &mut y, 2.0, &[])?;
/// let both = Event::join([ones, twos])?;
/// both.wait()?;
/// assert!(both.is_complete()?);
/// # Ok::<(), clflow::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Event(pub(super) Arc<Past>);

impl Event {
    /// Past this many commands, a join forgets those that have completed.
    const LONG_JOIN: usize = 64;

    /// An event that completes when all of `events` have. They must share a context. Nothing is enqueued.
    #[track_caller]
    pub fn join(events: impl IntoIterator<Item = impl std::borrow::Borrow<Event>>) -> Result<Self> {
        let site = CallSite::here("Event::join");
        let mut past = Past::default();
        events.into_iter().try_for_each(|event| past.absorb(event.borrow(), site))?;
        if past.commands.len() > Self::LONG_JOIN {
            past.commands.retain(|command| !command.raw.poll().unwrap_or(false));
        }
        Ok(past.into_event())
    }

    /// Borrows each of `events`, to pass them as dependencies.
    ///
    /// ```
    /// use clflow::{Event, Queue, Vector};
    ///
    /// let queue = Queue::new()?;
    /// let mut x = Vector::<f32>::zeros(&queue, 2)?;
    /// let set: Vec<Event> = vec![x.set(&queue, 0, 1.0, &[])?, x.set(&queue, 1, 2.0, &[])?];
    /// assert_eq!(x.to_ndarray(&queue, &Event::refs(&set))?.sum(), 3.0);
    /// # Ok::<(), clflow::Error>(())
    /// ```
    pub fn refs<'a>(events: impl IntoIterator<Item = &'a Self>) -> Vec<&'a Self> {
        events.into_iter().collect()
    }

    /// Blocks until the work is complete. An error names the call whose work failed, which may be a host task that the
    /// work depends on.
    #[track_caller]
    pub fn wait(&self) -> Result<()> {
        let site = CallSite::here("Event::wait");
        self.0.refuse_recorded(site)?;
        refuse_waiting_for_itself(&self.0.clock, site)?;
        self.0.commands.iter().try_for_each(|command| command.raw.wait().during(command.site))?;
        self.settle()
    }

    /// Notes that the host has seen the work end, and gives the first failure of its host tasks.
    fn settle(&self) -> Result<()> {
        self.0.clock.mark_waited();
        self.0.tasks.iter().try_for_each(|task| task.result())
    }

    /// Whether the work is complete, without blocking. `true` counts as a wait for [`Hazards`](crate::Hazards).
    #[track_caller]
    pub fn is_complete(&self) -> Result<bool> {
        self.all_complete(|command| command.raw.poll().during(command.site))
    }

    /// Waits, and gives the time on the device's clock from the start of the call's first command to the end of its
    /// last. The queue must take [`timestamps`](crate::QueueBuilder::timestamps). A join spans its latest calls, and so
    /// does the event of a call that had nothing to do.
    #[track_caller]
    pub fn duration(&self) -> Result<Duration> {
        let site = CallSite::here("Event::duration");
        self.wait()?;
        let starts = self.times(site, |command| command.call_start().ok())?;
        Ok(Duration::from_nanos(self.end(site)?.saturating_sub(starts.into_iter().fold(u64::MAX, u64::min))))
    }

    /// Waits, and gives the time on the device's clock from the end of `earlier`'s work to the end of this work. Both
    /// must come from queues with [`timestamps`](crate::QueueBuilder::timestamps).
    #[track_caller]
    pub fn duration_since(&self, earlier: &Self) -> Result<Duration> {
        let site = CallSite::here("Event::duration_since");
        Self::join([self, earlier])?.wait()?;
        Ok(Duration::from_nanos(self.end(site)?.saturating_sub(earlier.end(site)?)))
    }

    fn end(&self, site: CallSite) -> Result<u64> {
        Ok(self.times(site, |command| Some(command.times().ok()?.end))?.into_iter().fold(0, u64::max))
    }

    /// A time for each of the latest commands, of which there must be one.
    fn times(&self, site: CallSite, time: impl Fn(&Command) -> Option<u64>) -> Result<Vec<u64>> {
        let times: Option<Vec<u64>> = self.0.commands.iter().map(|command| time(command)).collect();
        let missing = || site.invalid("an event has no timestamps; build its queue with `timestamps(true)`");
        times.filter(|times| !times.is_empty()).ok_or_else(missing)
    }

    #[track_caller]
    fn all_complete(&self, is_complete: impl Fn(&Command) -> Result<bool>) -> Result<bool> {
        self.0.refuse_recorded(CallSite::here("Event"))?;
        for command in &self.0.commands {
            if !command.stamp.is_waited() && !is_complete(command)? {
                return Ok(false);
            }
        }
        self.settle().map(|()| true)
    }
}

impl Future for Event {
    type Output = Result<()>;

    fn poll(self: Pin<&mut Self>, task: &mut task::Context<'_>) -> Poll<Self::Output> {
        Pin::new(&mut &*self).poll(task)
    }
}

impl Future for &Event {
    type Output = Result<()>;

    fn poll(self: Pin<&mut Self>, task: &mut task::Context<'_>) -> Poll<Self::Output> {
        match self.all_complete(|command| command.poll(task.waker())) {
            Ok(false) => Poll::Pending,
            ended => Poll::Ready(ended.map(drop)),
        }
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let calls = self.0.commands.iter().map(|command| format!("{} at {}", command.site.operation, command.site));
        write!(f, "Event({})", calls.collect::<Vec<_>>().join(", "))
    }
}
