//! Commands, and what each comes after.

use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};
use std::task::Waker;

use smallvec::{SmallVec, smallvec};

use super::clock::{Clock, Stamp};
use super::driver::{DriverResult, During, RawContext, RawEvent};
use super::task::Outcome;
use super::{Event, lock};
use crate::error::{CallSite, Result};

/// One enqueued OpenCL command, a gate, a host task or a foreign event.
pub(super) struct Command {
    pub raw: Arc<RawEvent>,
    pub site: CallSite,
    pub stamp: Stamp,
    pub clock: Clock,
    /// The gates, host tasks and foreign events that it may be waiting behind.
    pub holds: Vec<Arc<RawEvent>>,
    /// The host tasks whose failure is its own.
    pub tasks: Vec<Arc<Outcome>>,
    pub timing: Timing,
    /// Made when it is first awaited.
    waiters: OnceLock<Arc<Mutex<Waiters>>>,
}

/// The first command of a call on each of its lanes, by the lane's index.
pub(super) type Firsts = Mutex<Vec<(usize, Arc<RawEvent>)>>;

/// Where a command's times come from.
#[derive(Default)]
pub(super) enum Timing {
    /// Its own event, if that has any.
    #[default]
    Own,
    /// Its own event, and those with which its call began.
    Call(Arc<Firsts>),
    Task(Arc<Outcome>),
}

/// The futures that await a command.
#[derive(Default)]
struct Waiters {
    registered: bool,
    ended: bool,
    wakers: Vec<Waker>,
}

impl Command {
    /// Whether it may be waiting for something that only the host or foreign code can complete.
    pub fn is_held(&self) -> bool {
        self.holds.iter().any(|hold| !hold.has_ended())
    }

    /// Whether one of its host tasks has failed or may yet.
    pub fn may_fail(&self) -> bool {
        !self.tasks.iter().all(|task| task.has_succeeded())
    }

    /// When it ran, in nanoseconds on the device's clock. It must have ended.
    pub fn times(&self) -> DriverResult<Range<u64>> {
        if let Timing::Task(outcome) = &self.timing
            && let Some(times) = outcome.times()
        {
            return Ok(times);
        }
        Ok(self.raw.start_time()?..self.raw.end_time()?)
    }

    /// When the first command of its call started.
    pub fn call_start(&self) -> DriverResult<u64> {
        let own = self.times()?.start;
        let Timing::Call(firsts) = &self.timing else { return Ok(own) };
        Ok(lock(firsts).iter().filter_map(|(_, first)| first.start_time().ok()).fold(own, u64::min))
    }

    /// Whether the command has completed. If not, `waker` is woken when it ends.
    pub fn poll(&self, waker: &Waker) -> Result<bool> {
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
                // A waker may block, call the driver or panic, and a driver's thread bears none of those.
                wakers.into_iter().for_each(|waker| blocking::unblock(|| waker.wake()).detach());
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
    /// The host tasks that have failed or may yet. Each stands for those in its own past.
    pub tasks: Vec<Arc<Outcome>>,
    /// Whether it includes a call that was only recorded.
    pub is_recorded: bool,
}

impl Past {
    /// The past of work on `context` that depends on `deps`, and is to run now.
    pub fn of(context: &Arc<RawContext>, deps: &[&Event], site: CallSite) -> Result<Self> {
        let past = Self::of_any(context, deps, site)?;
        past.refuse_recorded(site).map(|()| past)
    }

    pub fn refuse_recorded(&self, site: CallSite) -> Result<()> {
        let message = "the event is of a recorded call, which runs only when its graph is replayed; use the replay's";
        if self.is_recorded { Err(site.invalid(message)) } else { Ok(()) }
    }

    /// As [`Self::of`], for work that may be recorded.
    pub fn of_any(context: &Arc<RawContext>, deps: &[&Event], site: CallSite) -> Result<Self> {
        let mut past = Self { context: Some(Arc::clone(context)), ..Self::default() };
        deps.iter().try_for_each(|event| past.absorb(event, site))?;
        Ok(past)
    }

    pub fn absorb(&mut self, event: &Event, site: CallSite) -> Result<()> {
        if let Some(theirs) = &event.0.context
            && !Arc::ptr_eq(self.context.get_or_insert_with(|| Arc::clone(theirs)), theirs)
        {
            return Err(site.invalid("an event belongs to another context; wait for it on the host instead"));
        }
        event.0.commands.iter().for_each(|command| self.add(command));
        self.clock.absorb(&event.0.clock);
        self.inherit(&event.0.tasks);
        self.is_recorded |= event.0.is_recorded;
        Ok(())
    }

    pub fn add(&mut self, command: &Arc<Command>) {
        if !self.clock.covers(&command.stamp) {
            self.commands.retain(|earlier| !command.clock.covers(&earlier.stamp));
            self.commands.push(Arc::clone(command));
            self.clock.absorb(&command.clock);
            self.inherit(&command.tasks);
        }
    }

    fn inherit(&mut self, tasks: &[Arc<Outcome>]) {
        if !tasks.is_empty() {
            self.tasks.extend(tasks.iter().filter(|task| !task.has_succeeded()).cloned());
            self.tasks.sort_by_key(|task| task.number);
            self.tasks.dedup_by_key(|task| task.number);
        }
    }

    /// The closed gates, and the host tasks and foreign events that have not ended, in this past.
    pub fn holds(&self) -> Vec<Arc<RawEvent>> {
        let mut holds: Vec<_> = self.commands.iter().flat_map(|command| &command.holds).cloned().collect();
        holds.sort_by_key(Arc::as_ptr);
        holds.dedup_by_key(|hold| Arc::as_ptr(hold));
        holds.retain(|hold| !hold.has_ended());
        holds
    }

    /// Records `raw`, which was enqueued after all of this.
    pub fn then(
        mut self,
        raw: Arc<RawEvent>,
        holds: Vec<Arc<RawEvent>>,
        timing: Timing,
        site: CallSite,
    ) -> (Arc<Command>, Event) {
        let (stamp, clock, tasks) = (self.clock.advance(), self.clock.clone(), self.tasks.clone());
        let command = Arc::new(Command { raw, site, stamp, clock, holds, tasks, timing, waiters: OnceLock::new() });
        self.commands = smallvec![Arc::clone(&command)];
        (command, Event(Arc::new(self)))
    }

    /// Records an event that someone else completes, in their own time.
    pub fn then_hold(self, raw: Arc<RawEvent>, site: CallSite) -> (Arc<Command>, Event) {
        let holds = vec![Arc::clone(&raw)];
        self.then(raw, holds, Timing::Own, site)
    }

    pub fn into_event(self) -> Event {
        Event(Arc::new(self))
    }
}
