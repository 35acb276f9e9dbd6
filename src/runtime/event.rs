//! Events, and the commands behind them.

use std::fmt;
use std::pin::Pin;
use std::sync::{Arc, Mutex, OnceLock};
use std::task::{self, Poll, Waker};
use std::time::Duration;

use smallvec::{SmallVec, smallvec};

use super::clock::{Clock, Stamp};
use super::driver::{During, RawContext, RawEvent};
use super::lock;
use crate::error::{CallSite, Result};

/// One enqueued OpenCL command, a gate or a foreign event.
pub(super) struct Command {
    pub raw: Arc<RawEvent>,
    pub site: CallSite,
    pub stamp: Stamp,
    pub clock: Clock,
    /// The gates and foreign events that it may be waiting behind.
    pub holds: Vec<Arc<RawEvent>>,
    /// Made when it is first awaited.
    waiters: OnceLock<Arc<Mutex<Waiters>>>,
}

/// The tasks that await a command.
#[derive(Default)]
struct Waiters {
    registered: bool,
    ended: bool,
    wakers: Vec<Waker>,
}

impl Command {
    /// Whether the command has completed. If not, `waker` is woken when it ends.
    fn poll(&self, waker: &Waker) -> Result<bool> {
        let shared = self.waiters.get_or_init(Arc::default);
        let first = {
            let mut waiters = lock(shared);
            if waiters.ended {
                // Some drivers report the end before the status shows it. This returns at once, with any failure.
                return self.raw.wait().during(self.site).map(|()| true);
            }
            if !waiters.wakers.iter().any(|known| known.will_wake(waker)) {
                waiters.wakers.push(waker.clone());
            }
            !std::mem::replace(&mut waiters.registered, true)
        };
        if first {
            let waiters = Arc::clone(shared);
            let wake = move || {
                let wakers =
                    std::mem::replace(&mut *lock(&waiters), Waiters { ended: true, ..Waiters::default() }).wakers;
                wakers.into_iter().for_each(Waker::wake);
            };
            self.raw.when_ended(wake).during(self.site).inspect_err(|_| lock(shared).registered = false)?;
        }
        self.raw.poll().during(self.site)
    }
}

/// Everything that something comes after.
#[derive(Default)]
pub(super) struct Past {
    context: Option<Arc<RawContext>>,
    /// The latest commands; the rest precede one of these, or have completed.
    pub commands: SmallVec<[Arc<Command>; 2]>,
    pub clock: Clock,
}

impl Past {
    /// The past of work on `context` that depends on `deps`.
    pub fn of(context: &Arc<RawContext>, deps: &[&Event], site: CallSite) -> Result<Self> {
        let mut past = Self { context: Some(Arc::clone(context)), ..Self::default() };
        deps.iter().try_for_each(|event| past.absorb(event, site))?;
        Ok(past)
    }

    fn absorb(&mut self, event: &Event, site: CallSite) -> Result<()> {
        if let Some(theirs) = &event.0.context
            && !Arc::ptr_eq(self.context.get_or_insert_with(|| Arc::clone(theirs)), theirs)
        {
            return Err(site.invalid("an event belongs to another context; wait for it on the host instead"));
        }
        event.0.commands.iter().for_each(|command| self.add(command));
        self.clock.absorb(&event.0.clock);
        Ok(())
    }

    pub fn add(&mut self, command: &Arc<Command>) {
        if !self.clock.covers(&command.stamp) {
            self.commands.retain(|earlier| !command.clock.covers(&earlier.stamp));
            self.commands.push(Arc::clone(command));
            self.clock.absorb(&command.clock);
        }
    }

    /// The closed gates and incomplete foreign events in this past.
    pub fn holds(&self) -> Vec<Arc<RawEvent>> {
        let mut holds: Vec<_> = self.commands.iter().flat_map(|command| &command.holds).cloned().collect();
        holds.sort_by_key(Arc::as_ptr);
        holds.dedup_by_key(|hold| Arc::as_ptr(hold));
        holds.retain(|hold| !hold.has_ended());
        holds
    }

    /// Records `raw`, which was enqueued after all of this.
    pub fn then(mut self, raw: Arc<RawEvent>, holds: Vec<Arc<RawEvent>>, site: CallSite) -> (Arc<Command>, Event) {
        let stamp = self.clock.advance();
        let command =
            Arc::new(Command { raw, site, stamp, clock: self.clock.clone(), holds, waiters: OnceLock::new() });
        self.commands = smallvec![Arc::clone(&command)];
        (command, Event(Arc::new(self)))
    }

    /// Records an event that someone else completes, in their own time.
    pub fn then_hold(self, raw: Arc<RawEvent>, site: CallSite) -> (Arc<Command>, Event) {
        let holds = vec![Arc::clone(&raw)];
        self.then(raw, holds, site)
    }

    pub fn into_event(self) -> Event {
        Event(Arc::new(self))
    }
}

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
pub struct Event(Arc<Past>);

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

    /// Blocks until the work is complete. An error names the call whose work failed.
    pub fn wait(&self) -> Result<()> {
        self.0.commands.iter().try_for_each(|command| command.raw.wait().during(command.site))?;
        self.0.clock.mark_waited();
        Ok(())
    }

    /// Whether the work is complete, without blocking. `true` counts as a wait for [`Hazards`](crate::Hazards).
    pub fn is_complete(&self) -> Result<bool> {
        self.all_complete(|command| command.raw.poll().during(command.site))
    }

    /// Waits, and gives the time on the device's clock from the end of `earlier`'s work to the end of this work. Both
    /// must come from queues with [`timestamps`](crate::QueueBuilder::timestamps).
    #[track_caller]
    pub fn duration_since(&self, earlier: &Self) -> Result<Duration> {
        let site = CallSite::here("Event::duration_since");
        Self::join([self, earlier])?.wait()?;
        let end = |event: &Self| {
            let ends = event.0.commands.iter().map(|command| command.raw.end_time().ok());
            let latest = ends.collect::<Option<Vec<u64>>>().and_then(|ends| ends.into_iter().max());
            latest.ok_or_else(|| site.invalid("an event has no timestamps; build its queue with `timestamps(true)`"))
        };
        Ok(Duration::from_nanos(end(self)?.saturating_sub(end(earlier)?)))
    }

    fn all_complete(&self, is_complete: impl Fn(&Command) -> Result<bool>) -> Result<bool> {
        for command in &self.0.commands {
            if !command.stamp.is_waited() && !is_complete(command)? {
                return Ok(false);
            }
        }
        self.0.clock.mark_waited();
        Ok(true)
    }
}

impl Future for Event {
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
