//! The handle that every call takes.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard};

use super::cancel::Cancellation;
use super::command::Firsts;
use super::driver::During;
use super::lanes::Lanes;
use super::pool::Moment;
use super::recorder::Recorder;
use super::submit::State;
use super::task::refuse_waiting_for_itself;
use super::{Capabilities, Context, Hazards, Profile, Trace, Variant, lock};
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
    call: Option<Call>,
    cancellation: Option<Arc<Cancellation>>,
    /// Where launches go instead of the device, if the handle records a graph.
    pub(super) recorder: Option<Arc<Recorder>>,
}

/// The user's call that a handle is serving, inside the library.
#[derive(Clone)]
struct Call {
    site: CallSite,
    began: Moment,
    /// Kept if the queue takes times.
    firsts: Option<Arc<Firsts>>,
}

struct Shared {
    options: QueueBuilder,
    state: Mutex<State>,
}

impl Drop for Shared {
    fn drop(&mut self) {
        let State { lanes, tasks, .. } = &mut *lock(&self.state);
        self.options.context.retire(&mut lanes.all, tasks);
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

    /// Records device times for [`Event::duration`](crate::Event::duration). Off by default, since it slows every
    /// launch.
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
        Queue {
            shared: Arc::new(Shared { options: self, state: Mutex::default() }),
            call: None,
            cancellation: None,
            recorder: None,
        }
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

    /// Blocks until everything submitted so far is complete. It gives the failure of a host task that no wait has
    /// given yet.
    #[track_caller]
    pub fn finish(&self) -> Result<()> {
        let call = self.call("finish");
        call.refuse_recording()?;
        let (latest, submitted) = self.state().latest();
        refuse_waiting_for_itself(&submitted, call.site())?;
        latest.iter().try_for_each(|command| command.raw.wait().during(command.site))?;
        let unseen = latest.iter().filter(|command| !command.stamp.is_waited());
        let result = unseen.flat_map(|command| &command.tasks).try_for_each(|task| task.result());
        submitted.mark_waited();
        result
    }

    /// Waits for the commands submitted since the last trace, and gives their record. The queue must have been built
    /// with [`trace`](QueueBuilder::trace).
    #[track_caller]
    pub fn take_trace(&self) -> Result<Trace> {
        if !self.is_tracing() {
            return Err(CallSite::here("take_trace").invalid("the queue keeps no trace; build it with `trace(true)`"));
        }
        self.call("take_trace").refuse_recording()?;
        let records = std::mem::take(&mut self.state().records);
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
        self.serving(self.call.as_ref().map_or(CallSite::here(operation), |call| call.site))
    }

    /// The handle to use while serving the call at `site`, which may have been made with another queue.
    pub(crate) fn serving(&self, site: CallSite) -> Self {
        let firsts = self.firsts().cloned().or_else(|| self.takes_times().then(Arc::default));
        let Self { shared, cancellation, recorder, .. } = self;
        let (shared, cancellation, recorder) = (Arc::clone(shared), cancellation.clone(), recorder.clone());
        Self { shared, call: Some(Call { site, began: self.began(), firsts }), cancellation, recorder }
    }

    pub(super) fn firsts(&self) -> Option<&Arc<Firsts>> {
        self.call.as_ref()?.firsts.as_ref()
    }

    pub(super) fn with_recorder(&self, recorder: Option<Arc<Recorder>>) -> Self {
        Self { recorder, ..self.clone() }
    }

    pub(super) fn hazards(&self) -> Hazards {
        self.shared.options.hazards
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.shared.state)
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
        self.call.as_ref().map_or_else(|| self.context().pool().now(), |call| call.began)
    }

    #[track_caller]
    pub(crate) fn site(&self) -> CallSite {
        self.call.as_ref().map_or(CallSite::here("clflow"), |call| call.site)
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
        work(&mut self.state().lanes)
    }
}

impl fmt::Debug for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Queue").field("context", self.context()).field("hazards", &self.shared.options.hazards).finish()
    }
}
