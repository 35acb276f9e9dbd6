//! Ordering a command, enqueuing it and putting it on record.

use std::cell::Cell;
use std::sync::Arc;

use super::clock::Clock;
use super::command::{Command, Past, Timing};
use super::driver::{DriverResult, During, RawEvent, RawQueue};
use super::lanes::Lanes;
use super::trace::Record;
use super::{Access, Event, Queue, lock};
use crate::error::Result;

/// What a queue remembers of its commands.
#[derive(Default)]
pub(super) struct State {
    pub lanes: Lanes,
    /// The host tasks that are unfinished, or whose failure no wait has given.
    pub tasks: Vec<Arc<Command>>,
    /// Everything submitted, and everything that it depends on.
    submitted: Clock,
    /// The size at which `submitted` is next pruned.
    prune_at: usize,
    /// The commands since the last trace was taken, if the queue traces.
    pub records: Vec<Record>,
}

impl State {
    /// The commands with which everything submitted ends, and all of that.
    pub fn latest(&self) -> (Vec<Arc<Command>>, Clock) {
        let tails = self.lanes.all.iter().filter_map(|lane| lane.tail.as_ref());
        (self.tasks.iter().chain(tails).cloned().collect(), self.submitted.clone())
    }

    fn note(&mut self, command: &Arc<Command>, accesses: &[Access<'_>]) {
        self.submitted.absorb(&command.clock);
        if self.submitted.len() > self.prune_at {
            self.submitted.forget_dead_chains();
            self.prune_at = 2 * self.submitted.len() + 64;
        }
        for access in accesses {
            lock(&access.allocation.history).record(access.region, access.mode, command);
        }
    }
}

impl Queue {
    pub(crate) fn is_recording(&self) -> bool {
        self.recorder.is_some()
    }

    /// Fails if the handle records a graph. For whatever a graph cannot repeat.
    pub(crate) fn refuse_recording(&self) -> Result<()> {
        let message = "a graph cannot record this, since it waits for the device or involves the host; call it before \
                       or after the replay";
        if self.is_recording() { Err(self.site().invalid(message)) } else { Ok(()) }
    }

    /// The event of a call that has nothing to do.
    pub(crate) fn after(&self, deps: &[&Event]) -> Result<Event> {
        Ok(self.order([], deps)?.into_event())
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
    pub(super) fn order<'a, 'b: 'a>(
        &self,
        accesses: impl IntoIterator<Item = &'a Access<'b>>,
        deps: &[&Event],
    ) -> Result<Past> {
        let (context, site, policy) = (self.context(), self.site(), self.hazards());
        let mut past = match &self.recorder {
            Some(recorder) => recorder.follow(context, deps, site)?,
            None => Past::of(context.raw(), deps, site)?,
        };
        for access in accesses {
            if !Arc::ptr_eq(&access.allocation.pool, context.pool()) {
                return Err(site.invalid("an array belongs to another context; copy it through the host"));
            }
            // Recorded calls run one after another, and meet other work only when they are replayed.
            if self.recorder.is_none() {
                lock(&access.allocation.history).order(access.region, access.mode, policy, &mut past, site)?;
            }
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
        self.submit_weighing(1, name, accesses, deps, enqueue)
    }

    /// As [`Self::submit`], for a command that ties up as much host memory as `weight` launches do.
    pub(super) fn submit_weighing(
        &self,
        weight: usize,
        name: &str,
        accesses: &[Access<'_>],
        deps: &[&Event],
        enqueue: impl Fn(&RawQueue, &[&RawEvent]) -> DriverResult<RawEvent>,
    ) -> Result<(Arc<Command>, Event)> {
        self.refuse_recording()?;
        let (context, site) = (self.context(), self.site());
        let alone = context.begin_submission();
        let past = self.order(accesses, deps)?;
        let mut holds = past.holds();

        let mut state = self.state();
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
        let raw = Arc::new(enqueued.during(site)?);
        // The caller's own commands may be ahead of it there, waiting for anything.
        if lane.is_foreign {
            holds = vec![Arc::clone(&raw)];
        }
        let timing = self.timing(index, &raw);
        let (command, event) = past.then(raw, holds, timing, site);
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
        let overdue = lane.push(&command, weight);
        state.note(&command, accesses);
        let record = |after| Record { name: name.into(), lane: Some(index), command: Arc::clone(&command), after };
        state.records.extend(after.map(record));
        drop((state, alone));
        if let Some(overdue) = overdue.filter(|overdue| !overdue.is_held()) {
            // A failure is for whoever waits on that command to report.
            let _ = overdue.raw.wait();
        }
        Ok((command, event))
    }

    fn timing(&self, lane: usize, raw: &Arc<RawEvent>) -> Timing {
        let Some(shared) = self.firsts() else { return Timing::Own };
        let mut firsts = lock(shared);
        if firsts.iter().all(|&(known, _)| known != lane) {
            firsts.push((lane, Arc::clone(raw)));
        }
        Timing::Call(Arc::clone(shared))
    }

    /// Enqueues `count` things on one lane, at least one, as one command: an event for each would cost half as much
    /// again. `enqueue(lane, index, waits, is_last)` makes an event only for the last.
    pub(super) fn submit_series(
        &self,
        name: &str,
        count: usize,
        accesses: &[Access<'_>],
        deps: &[&Event],
        enqueue: impl Fn(&RawQueue, usize, &[&RawEvent], bool) -> DriverResult<Option<RawEvent>>,
    ) -> Result<Event> {
        if self.takes_times() && count > 1 {
            let (_, begun) = self.submit("marker", accesses, deps, RawQueue::marker)?;
            return self.submit_untimed_series(name, count, accesses, &[&begun], enqueue);
        }
        self.submit_untimed_series(name, count, accesses, deps, enqueue)
    }

    fn submit_untimed_series(
        &self,
        name: &str,
        count: usize,
        accesses: &[Access<'_>],
        deps: &[&Event],
        enqueue: impl Fn(&RawQueue, usize, &[&RawEvent], bool) -> DriverResult<Option<RawEvent>>,
    ) -> Result<Event> {
        let refusal = Cell::new(None);
        let (_, event) = self.submit_weighing(count, name, accesses, deps, |lane, waits| {
            let ended = enqueue(lane, 0, waits, count == 1)?;
            // Once the first is on its way, the command must go on record even if a later one is refused.
            match (1..count).try_fold(ended, |_, index| enqueue(lane, index, &[], index == count - 1)) {
                Ok(Some(ended)) => Ok(ended),
                unfinished => {
                    refusal.set(refusal.get().or(unfinished.err()));
                    lane.marker(&[])
                }
            }
        })?;
        refusal.get().map_or(Ok(event), |failure| Err(failure.at(self.site())))
    }

    /// Puts a host task on record, within its submission.
    pub(super) fn note_task(&self, task: &Arc<Command>, after: &[Arc<Command>], accesses: &[Access<'_>]) {
        let mut state = self.state();
        if state.tasks.len().is_power_of_two() {
            state.tasks.retain(|task| !task.stamp.is_waited() && (task.may_fail() || !task.raw.has_ended()));
        }
        state.tasks.push(Arc::clone(task));
        state.note(task, accesses);
        let record = || Record { name: "host task".into(), lane: None, command: Arc::clone(task), after: after.into() };
        state.records.extend(self.is_tracing().then(record));
    }
}
