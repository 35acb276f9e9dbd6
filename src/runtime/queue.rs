//! The handle that every call takes.

use std::fmt;
use std::sync::{Arc, Mutex};

use super::cancel::Cancellation;
use super::clock::Clock;
use super::driver::{DriverResult, During, RawEvent, RawQueue};
use super::event::{Command, Past};
use super::lanes::Lanes;
use super::pool::Moment;
use super::trace::Record;
use super::{Access, Capabilities, Context, Event, Hazards, Profile, Trace, Variant, lock};
use crate::error::{CallSite, Error, Result};

/// Where work is submitted. Calls run in the order that their dependencies and the [`Hazards`] policy demand, and may
/// otherwise overlap. Clones share the queue, and any thread may use it.
///
/// ```
/// use clflow::{Context, Hazards, Queue};
///
/// let simple = Queue::new()?;
/// let strict = Queue::builder(&Context::new()?).hazards(Hazards::Report).build();
/// # Ok::<(), clflow::Error>(())
/// ```
#[derive(Clone)]
pub struct Queue {
    shared: Arc<Shared>,
    /// The user's call that this handle is serving, inside the library, and when it began.
    call: Option<(CallSite, Moment)>,
    cancellation: Option<Arc<Cancellation>>,
}

struct Shared {
    options: QueueBuilder,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    lanes: Lanes,
    /// Everything submitted, and everything that it depends on.
    submitted: Clock,
    /// The size at which `submitted` is next pruned.
    prune_at: usize,
    /// The commands since the last trace was taken, if the queue traces.
    records: Vec<Record>,
}

impl State {
    fn note_submitted(&mut self, command: &Command) {
        self.submitted.absorb(&command.clock);
        if self.submitted.len() > self.prune_at {
            self.submitted.forget_dead_chains();
            self.prune_at = 2 * self.submitted.len() + 64;
        }
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.options.context.retire_lanes(&mut lock(&self.state).lanes.all);
    }
}

/// Options for a [`Queue`].
#[derive(Clone, Debug)]
#[must_use]
pub struct QueueBuilder {
    context: Context,
    hazards: Hazards,
    timestamps: bool,
    trace: bool,
}

impl QueueBuilder {
    /// What to do about a missing dependency. By default, [`Hazards::Order`].
    pub fn hazards(self, hazards: Hazards) -> Self {
        Self { hazards, ..self }
    }

    /// Records device times for [`Event::duration_since`]. Off by default, since it slows every launch.
    pub fn timestamps(self, timestamps: bool) -> Self {
        Self { timestamps, ..self }
    }

    /// Records every command, with its times and dependencies, for [`Queue::take_trace`]. Off by default, since it
    /// slows every launch, and the record grows until it is taken.
    pub fn trace(self, trace: bool) -> Self {
        Self { trace, ..self }
    }

    /// Makes the queue.
    pub fn build(self) -> Queue {
        Queue { shared: Arc::new(Shared { options: self, state: Mutex::default() }), call: None, cancellation: None }
    }
}

impl Context {
    /// A new queue with the default options.
    pub fn queue(&self) -> Queue {
        Queue::builder(self).build()
    }
}

impl Queue {
    /// A queue on a new [`Context`], with the default options for both.
    #[track_caller]
    pub fn new() -> Result<Self> {
        Ok(Context::new()?.queue())
    }

    /// Starts from the default options.
    pub fn builder(context: &Context) -> QueueBuilder {
        QueueBuilder { context: context.clone(), hazards: Hazards::default(), timestamps: false, trace: false }
    }

    /// The context.
    pub fn context(&self) -> &Context {
        &self.shared.options.context
    }

    /// Blocks until everything submitted so far is complete.
    pub fn finish(&self) -> Result<()> {
        let (tails, submitted) = {
            let state = lock(&self.shared.state);
            (state.lanes.all.iter().filter_map(|lane| lane.tail.clone()).collect::<Vec<_>>(), state.submitted.clone())
        };
        tails.iter().try_for_each(|tail| tail.raw.wait().during(tail.site))?;
        submitted.mark_waited();
        Ok(())
    }

    /// Waits for the commands submitted since the last trace, and gives their record. The queue must have been built
    /// with [`trace`](QueueBuilder::trace).
    #[track_caller]
    pub fn take_trace(&self) -> Result<Trace> {
        if !self.is_tracing() {
            return Err(CallSite::here("take_trace").invalid("the queue keeps no trace; build it with `trace(true)`"));
        }
        let records = std::mem::take(&mut lock(&self.shared.state).records);
        self.finish()?;
        Trace::new(&records)
    }

    pub(super) fn takes_times(&self) -> bool {
        self.shared.options.timestamps || self.is_tracing()
    }

    pub(super) fn is_tracing(&self) -> bool {
        self.shared.options.trace
    }

    /// The handle to use while serving the user's call to `operation`. Errors and hazards of everything done with it,
    /// by other public functions too, name that call.
    #[track_caller]
    pub(crate) fn call(&self, operation: &'static str) -> Self {
        self.serving(self.call.map_or(CallSite::here(operation), |(site, _)| site))
    }

    /// The handle to use while serving the call at `site`, which may have been made with another queue.
    pub(crate) fn serving(&self, site: CallSite) -> Self {
        Self { call: Some((site, self.began())), ..self.clone() }
    }

    pub(super) fn with_cancellation(&self, cancellation: Cancellation) -> Self {
        Self { cancellation: Some(Arc::new(cancellation)), ..self.clone() }
    }

    pub(super) fn cancellation(&self) -> Option<&Cancellation> {
        self.cancellation.as_deref()
    }

    /// Fails if `bytes` more are sure not to be had. `need` says what they are for.
    pub(crate) fn check_room(&self, bytes: usize, need: impl FnOnce() -> String) -> Result<()> {
        let refuse =
            |why| Error::OutOfMemory { requested: bytes, reason: format!("{}, and {why}", need()), at: self.site() };
        self.context().pool().lack_of_room(bytes).map(refuse).map_or(Ok(()), Err)
    }

    pub(super) fn began(&self) -> Moment {
        self.call.map_or_else(|| self.context().pool().now(), |(_, began)| began)
    }

    #[track_caller]
    pub(crate) fn site(&self) -> CallSite {
        self.call.map_or(CallSite::here("clflow"), |(site, _)| site)
    }

    pub(crate) fn profile(&self) -> &Profile {
        self.context().device().profile()
    }

    pub(crate) fn capabilities(&self) -> &Capabilities {
        self.context().capabilities()
    }

    pub(crate) fn variant(&self) -> Variant {
        self.context().variant()
    }

    pub(crate) fn group_size(&self) -> usize {
        self.capabilities().group_size
    }

    pub(super) fn with_lanes<R>(&self, work: impl FnOnce(&mut Lanes) -> R) -> R {
        work(&mut lock(&self.shared.state).lanes)
    }

    /// The event of a call that has nothing to do.
    pub(crate) fn after(&self, deps: &[&Event]) -> Result<Event> {
        Ok(Past::of(self.context().raw(), deps, self.site())?.into_event())
    }

    /// Checks a call's arrays, and applies the hazard policy to them before any of its commands is enqueued, so that a
    /// refused call has done nothing. Returns the event that the call's first commands depend on.
    pub(crate) fn admit(&self, inputs: &[Access<'_>], outputs: &[Access<'_>], deps: &[&Event]) -> Result<Event> {
        self.refuse_overlap(inputs, outputs)?;
        Ok(self.order(inputs.iter().chain(outputs), deps)?.into_event())
    }

    /// All of [`Self::admit`] that a call of one command needs, since submitting the command does the rest.
    pub(crate) fn refuse_overlap(&self, inputs: &[Access<'_>], outputs: &[Access<'_>]) -> Result<()> {
        for (index, output) in outputs.iter().enumerate() {
            if inputs.iter().chain(&outputs[..index]).any(|other| other.overlaps(output)) {
                return Err(self.site().invalid("an output overlaps another argument; give it memory of its own"));
            }
        }
        Ok(())
    }

    /// The past of a command that makes `accesses` after `deps`.
    pub(super) fn order<'a>(
        &self,
        accesses: impl IntoIterator<Item = &'a Access<'a>>,
        deps: &[&Event],
    ) -> Result<Past> {
        let (context, site, policy) = (self.context(), self.site(), self.shared.options.hazards);
        let mut past = Past::of(context.raw(), deps, site)?;
        for access in accesses {
            if !Arc::ptr_eq(&access.allocation.pool, context.pool()) {
                return Err(site.invalid("an array belongs to another context; copy it through the host"));
            }
            lock(&access.allocation.history).order(access.region, access.mode, policy, &mut past, site)?;
        }
        Ok(past)
    }

    /// Enqueues one command, which a trace calls `name`. `enqueue` gets the lane and the events to wait for.
    pub(super) fn submit(
        &self,
        name: &str,
        accesses: &[Access<'_>],
        deps: &[&Event],
        enqueue: impl Fn(&RawQueue, &[&RawEvent]) -> DriverResult<RawEvent>,
    ) -> Result<(Arc<Command>, Event)> {
        let (context, site) = (self.context(), self.site());
        let _alone = context.begin_submission();
        let past = self.order(accesses, deps)?;
        let holds = past.holds();

        let mut state = lock(&self.shared.state);
        let open = || context.open_lane(self.takes_times());
        let index = state.lanes.choose(&past, &holds, !self.profile().polling_drains(), open).during(site)?;
        let after = self.is_tracing().then(|| past.commands.to_vec());
        let lane = &mut state.lanes.all[index];
        let waits = lane.wait_list(&past);
        let mut enqueued = enqueue(&lane.raw, &waits);
        // Some drivers allocate a buffer only when a command first uses it.
        if enqueued.as_ref().is_err_and(|failure| failure.is_out_of_memory()) {
            context.free_cached_memory();
            enqueued = enqueue(&lane.raw, &waits);
        }
        let (command, event) = past.then(Arc::new(enqueued.during(site)?), holds, site);
        // Flushing now starts the work, and lets other lanes wait for it and the host poll it. The command may be using
        // the caller's memory already, so a failure is left for its event to report.
        if !self.profile().starts_work_unasked()
            && let Err(failure) = lane.raw.flush()
        {
            log::warn!("flushing {} failed with {}", site.operation, failure.code_name());
        }

        if self.profile().must_keep_pending_events() {
            lane.keep(&command.raw);
        }
        lane.tail = Some(Arc::clone(&command));
        state.note_submitted(&command);
        state.records.extend(after.map(|after| Record {
            name: name.into(),
            lane: index,
            command: Arc::clone(&command),
            after,
        }));
        for access in accesses {
            lock(&access.allocation.history).record(access.region, access.mode, &command);
        }
        Ok((command, event))
    }
}

impl fmt::Debug for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Queue").field("context", self.context()).field("hazards", &self.shared.options.hazards).finish()
    }
}
