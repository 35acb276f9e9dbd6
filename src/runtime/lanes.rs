//! The in-order OpenCL queues behind a [`Queue`](super::Queue), and which of them a command goes to.
//!
//! NVIDIA's out-of-order queues do not overlap kernels, and several in-order ones do.

use std::collections::VecDeque;
use std::sync::Arc;

use super::command::{Command, Past};
use super::driver::{DriverResult, RawEvent, RawQueue};

/// Independent work spreads over this many lanes. More are opened only to get around closed gates.
const USUAL_LANES: usize = 4;
/// The host runs at most this many marks ahead of a lane, each of about this many launches.
const MARKS: usize = 8;
const MARK_WEIGHT: usize = 2048;

/// The weight of a transfer: its host memory, by what a launch takes up in a driver.
pub(super) fn transfer_weight(bytes: usize) -> usize {
    1 + bytes / 2048
}

pub(super) struct Lane {
    pub raw: RawQueue,
    pub timestamps: bool,
    /// Whether the caller may use it too. It is then the only lane.
    pub is_foreign: bool,
    /// The last command enqueued.
    pub tail: Option<Arc<Command>>,
    /// The events from [`Self::keep`], oldest first.
    kept: VecDeque<Arc<RawEvent>>,
    /// Commands at least [`MARK_WEIGHT`] apart, oldest first, and the weight since the last.
    marks: VecDeque<Arc<Command>>,
    unmarked: usize,
}

impl Lane {
    pub fn new(raw: RawQueue, timestamps: bool, is_foreign: bool) -> Self {
        Self { raw, timestamps, is_foreign, tail: None, kept: VecDeque::new(), marks: VecDeque::new(), unmarked: 0 }
    }

    /// Makes `command` the tail. Gives an earlier one if the host is now so far ahead of it that it should wait.
    pub fn push(&mut self, command: &Arc<Command>, weight: usize) -> Option<Arc<Command>> {
        self.tail = Some(Arc::clone(command));
        self.unmarked += weight;
        if self.unmarked < MARK_WEIGHT {
            return None;
        }
        self.unmarked = 0;
        self.marks.push_back(Arc::clone(command));
        (self.marks.len() > MARKS).then(|| self.marks.pop_front()).flatten()
    }

    /// Keeps the latest command's event from being released before it has ended.
    pub fn keep(&mut self, event: &Arc<RawEvent>) {
        /// The lane is in order, so one query settles this many.
        const BATCH: usize = 32;

        while self.kept.len().is_multiple_of(BATCH) && self.kept.get(BATCH - 1).is_some_and(|last| last.has_ended()) {
            self.kept.drain(..BATCH);
        }
        self.kept.push_back(Arc::clone(event));
    }

    pub fn is_idle(&self) -> bool {
        self.tail.as_ref().is_none_or(|tail| tail.stamp.is_waited() || tail.raw.has_ended())
    }

    fn ends_with(&self, command: &Arc<Command>) -> bool {
        self.tail.as_ref().is_some_and(|tail| Arc::ptr_eq(tail, command))
    }

    /// Whether the lane waits behind a closed gate other than `holds`.
    fn is_held_beyond(&self, holds: &[Arc<RawEvent>]) -> bool {
        let mut own = self.tail.iter().flat_map(|tail| &tail.holds);
        own.any(|hold| !holds.iter().any(|other| Arc::ptr_eq(hold, other)) && !hold.has_ended())
    }

    /// The events that a command on this lane must be told to wait for.
    pub fn wait_list<'a>(&self, past: &'a Past) -> Vec<&'a RawEvent> {
        past.commands.iter().filter(|command| !self.ends_with(command)).map(|command| &*command.raw).collect()
    }
}

#[derive(Default)]
pub(super) struct Lanes {
    pub all: Vec<Lane>,
    /// Where the search for a lane to share starts next.
    turn: usize,
}

impl Lanes {
    /// The index of the lane for a command that follows `past` and waits behind `holds`: one whose work it must wait
    /// for anyway, an idle one, a new one, or a busy one that no other gate holds, in that order. Unless it
    /// `may_poll`, the driver is not asked whether a lane is idle.
    pub fn choose(
        &mut self,
        past: &Past,
        holds: &[Arc<RawEvent>],
        may_poll: bool,
        open: impl FnOnce() -> DriverResult<Lane>,
    ) -> DriverResult<usize> {
        let (lanes, count) = (&self.all, self.all.len());
        let follows = |lane: &Lane| lane.tail.as_ref().is_some_and(|tail| past.clock.covers(&tail.stamp));
        let mut found = (past.commands.iter().rev())
            .find_map(|latest| lanes.iter().position(|lane| lane.ends_with(latest)))
            .or_else(|| lanes.iter().position(|lane| lane.is_foreign || follows(lane)))
            .or_else(|| lanes.iter().position(|lane| if may_poll { lane.is_idle() } else { lane.tail.is_none() }));
        if found.is_none() && count >= USUAL_LANES {
            self.turn = (self.turn + 1) % count;
            found = (0..count).map(|i| (self.turn + i) % count).find(|&i| !lanes[i].is_held_beyond(holds));
        }
        if found.is_none() {
            self.all.push(open()?);
        }
        Ok(found.unwrap_or(count))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Context;

    #[test]
    fn events_are_kept_while_pending_and_then_let_go() {
        let context = Context::new().unwrap();
        let (mut lane, gate) = (context.open_lane(false).unwrap(), RawEvent::user(context.raw()).unwrap());
        let mut enqueue = || {
            let event = Arc::new(lane.raw.marker(&[&gate]).unwrap());
            lane.keep(&event);
            event
        };
        let held: Vec<_> = (0..100).map(|_| enqueue()).collect();
        let were_kept = held.iter().all(|event| Arc::strong_count(event) == 2);
        gate.complete().unwrap();
        (0..100).for_each(|_| enqueue().wait().unwrap());
        assert!(were_kept && held.iter().all(|event| Arc::strong_count(event) == 1));
    }
}
