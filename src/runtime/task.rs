//! Work on the host, as a command among the device's.
//!
//! A task is an OpenCL user event that one of our threads completes. Drivers differ in what they do with the commands
//! behind a failed event, and some hang, so it always completes well and the failure travels in an [`Outcome`].

use std::any::Any;
use std::cell::RefCell;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use super::clock::Clock;
use super::command::{Command, Timing};
use super::driver::{During, RawBuffer, RawEvent, RawQueue};
use super::pool::Pool;
use super::{Access, Event, Queue, lock};
use crate::error::{CallSite, Error, Result};

thread_local! {
    /// The task that this thread is running.
    static RUNNING: RefCell<Option<Arc<Command>>> = const { RefCell::new(None) };
}

/// How a task ended.
pub(super) struct Outcome {
    /// In order of submission.
    pub number: u64,
    /// An error may hold a caller's type, and is never changed.
    result: AssertUnwindSafe<OnceLock<Result<()>>>,
    times: OnceLock<Range<u64>>,
}

impl Outcome {
    fn new() -> Self {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let number = COUNT.fetch_add(1, Ordering::Relaxed);
        Self { number, result: AssertUnwindSafe(OnceLock::new()), times: OnceLock::new() }
    }

    pub fn has_succeeded(&self) -> bool {
        matches!(self.result.get(), Some(Ok(())))
    }

    /// Its failure, if it has ended with one.
    pub fn result(&self) -> Result<()> {
        self.result.get().cloned().unwrap_or(Ok(()))
    }

    pub fn times(&self) -> Option<Range<u64>> {
        self.times.get().cloned()
    }
}

/// Whether this thread is running `task`.
pub(super) fn is_running(task: &Arc<Command>) -> bool {
    RUNNING.try_with(|running| running.borrow().as_ref().is_some_and(|own| Arc::ptr_eq(own, task))).unwrap_or(false)
}

/// Fails if this thread is running a task that lies in `clock`, for which it is about to wait.
pub(super) fn refuse_waiting_for_itself(clock: &Clock, site: CallSite) -> Result<()> {
    match RUNNING.try_with(|running| running.borrow().as_ref().is_some_and(|own| clock.covers(&own.stamp))) {
        Ok(true) => Err(site.invalid("a host task cannot wait for itself, or for work that comes after it")),
        _ => Ok(()),
    }
}

/// Unbroken device memory that a task has declared.
pub(crate) struct Port {
    buffer: Arc<RawBuffer>,
    start: usize,
}

impl Access<'_> {
    pub fn port(&self) -> Port {
        Port { buffer: Arc::clone(&self.allocation.raw), start: self.region.start() }
    }
}

/// A running task's way to the device: an OpenCL queue that nothing else is using, and so nothing holds up.
pub(crate) struct Link {
    pool: Arc<Pool>,
    lane: Option<RawQueue>,
    timestamps: bool,
    pub site: CallSite,
}

impl Link {
    fn lane(&mut self) -> Result<&RawQueue> {
        let Pool { context, device, .. } = &*self.pool;
        match &mut self.lane {
            Some(lane) => Ok(lane),
            none => Ok(none.insert(RawQueue::new(context, device.raw, self.timestamps).during(self.site)?)),
        }
    }

    pub fn read(&mut self, port: &Port, to: &mut [u8]) -> Result<()> {
        if to.is_empty() {
            return Ok(());
        }
        // SAFETY: the wait ends the command before the borrow does.
        unsafe { self.lane()?.read(&port.buffer, port.start, to, &[]) }.and_then(|it| it.wait()).during(self.site)
    }

    pub fn write(&mut self, port: &Port, from: &[u8]) -> Result<()> {
        if from.is_empty() {
            return Ok(());
        }
        // SAFETY: the wait ends the command before the borrow does.
        unsafe { self.lane()?.write(&port.buffer, port.start, from, &[]) }.and_then(|it| it.wait()).during(self.site)
    }

    /// The device's clock, if the task is timed.
    fn now(&mut self) -> Option<u64> {
        let marker = self.timestamps.then(|| self.lane().ok()?.marker(&[]).ok())??;
        marker.wait().and_then(|()| marker.end_time()).ok()
    }
}

type Work = Box<dyn FnOnce(&mut Link) -> Result<()> + Send>;

struct Task {
    command: Arc<Command>,
    outcome: Arc<Outcome>,
    after: Event,
    link: Link,
    work: Work,
}

impl Task {
    fn run(self) {
        let Self { command, outcome, after, mut link, work } = self;
        RUNNING.set(Some(Arc::clone(&command)));
        // This is not the caller's own wait, so it must not count as one.
        let before = after.0.commands.iter().try_for_each(|earlier| earlier.raw.wait().during(earlier.site));
        let before = before.and_then(|()| after.0.tasks.iter().try_for_each(|earlier| earlier.result()));
        let start = link.now();
        // Work that is skipped is dropped in here too, since that can panic as well.
        let result = catch_unwind(AssertUnwindSafe(|| before.and_then(|()| work(&mut link))));
        if let Some((start, end)) = start.zip(link.now()) {
            outcome.times.get_or_init(|| start..end);
        }
        let panicked = |payload: &_| Err(Error::TaskPanicked { message: message_of(payload), at: command.site });
        outcome.result.get_or_init(|| result.as_ref().map_or_else(|payload| panicked(&**payload), Clone::clone));
        RUNNING.set(None);
        drop((link, after));
        if let Err(failure) = command.raw.complete() {
            log::error!("ending a host task failed with {}", failure.code_name());
        }
    }
}

fn message_of(payload: &(dyn Any + Send)) -> String {
    let text = payload.downcast_ref::<&str>().copied().or_else(|| payload.downcast_ref::<String>().map(String::as_str));
    text.unwrap_or("a value that is not text").to_owned()
}

/// A task that starts once it has been let go so many more times.
struct Countdown(Mutex<(usize, Option<Task>)>);

impl Countdown {
    fn let_go(&self) {
        let (left, task) = &mut *lock(&self.0);
        *left -= 1;
        if let Some(task) = task.take_if(|_| *left == 0) {
            blocking::unblock(|| task.run()).detach();
        }
    }
}

impl Queue {
    /// Fails if this thread is running a task that work with `accesses` and `deps` would come after.
    pub(crate) fn refuse_waiting_in_task(&self, accesses: &[Access<'_>], deps: &[&Event]) -> Result<()> {
        match RUNNING.try_with(|running| running.borrow().is_some()) {
            Ok(true) => refuse_waiting_for_itself(&self.order(accesses, deps)?.clock, self.site()),
            _ => Ok(()),
        }
    }

    /// Runs `work` on one of our threads after `deps`, as one command that makes `accesses`.
    pub(crate) fn submit_task(
        &self,
        accesses: &[Access<'_>],
        deps: &[&Event],
        work: impl FnOnce(&mut Link) -> Result<()> + Send + 'static,
    ) -> Result<Event> {
        self.refuse_recording()?;
        let (context, site, outcome) = (self.context(), self.site(), Arc::new(Outcome::new()));
        let alone = context.begin_submission();
        let after = self.order(accesses, deps)?.into_event();
        let raw = Arc::new(RawEvent::user(context.raw()).during(site)?);
        let mut past = self.order([], &[&after])?;
        past.tasks = vec![Arc::clone(&outcome)];
        let (command, event) = past.then(Arc::clone(&raw), vec![raw], Timing::Task(Arc::clone(&outcome)), site);
        self.note_task(&command, &after.0.commands, accesses);
        drop(alone);

        let link = Link { pool: Arc::clone(context.pool()), lane: None, timestamps: self.takes_times(), site };
        let task = Task { command, outcome, after: after.clone(), link, work: Box::new(work) };
        let countdown = Arc::new(Countdown(Mutex::new((after.0.commands.len() + 1, Some(task)))));
        for earlier in &after.0.commands {
            let shared = Arc::clone(&countdown);
            // Without a callback the task takes its thread early, and waits there.
            if earlier.raw.when_ended(move || shared.let_go()).is_err() {
                countdown.let_go();
            }
        }
        countdown.let_go();
        Ok(event)
    }
}
