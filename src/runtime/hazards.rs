//! Conflicts between commands that touch the same memory.

use std::sync::Arc;

use super::Region;
use super::clock::Clock;
use super::command::{Command, Past};
use crate::error::{CallSite, Error, Result};

/// What a queue does when a call conflicts with an earlier one that its dependencies do not cover, directly or
/// transitively. Two calls conflict when they touch the same element and one of them writes it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Hazards {
    /// Add the missing dependency, so that calls act in the order in which they were made.
    #[default]
    Order,
    /// Refuse the call with [`Error::Hazard`]. Only declared dependencies and host waits count as order, never what
    /// happens to have finished.
    Report,
}

/// How a command uses memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    Read,
    Write,
    /// A write that later commands follow without declaring it, under either policy.
    Initialise,
}

struct Record {
    command: Arc<Command>,
    region: Region,
    mode: Mode,
}

/// The accesses to one allocation that a later command could conflict with.
#[derive(Default)]
pub(super) struct History {
    writes: Vec<Record>,
    reads: Vec<Record>,
    /// How many records the last sweep left.
    swept_to: usize,
}

impl History {
    /// Below this many records none is dropped for merely having finished, which keeps reports free of timing.
    const SWEEP_FLOOR: usize = 1024;
    /// How many of the latest reads a new read tries to stand in for.
    const RECENT_READS: usize = 8;

    /// Makes `past` cover every access that conflicts with this one, or reports the first that it does not.
    pub fn order(&self, region: Region, mode: Mode, policy: Hazards, past: &mut Past, site: CallSite) -> Result<()> {
        let reads = if mode == Mode::Read { &[][..] } else { &self.reads };
        for record in reads.iter().rev().chain(self.writes.iter().rev()) {
            if !record.region.overlaps(region) || past.clock.covers(&record.command.stamp) {
                continue;
            }
            if policy == Hazards::Report && record.mode != Mode::Initialise {
                let kind = match (mode, record.mode) {
                    (Mode::Read, _) => "read after write",
                    (_, Mode::Read) => "write after read",
                    _ => "write after write",
                };
                return Err(Error::Hazard { kind, earlier: record.command.site, at: site });
            }
            past.add(&record.command);
        }
        Ok(())
    }

    /// Adds an access by `command`, and drops the earlier ones that it stands in for.
    pub fn record(&mut self, region: Region, mode: Mode, command: &Arc<Command>) {
        let record = Record { command: Arc::clone(command), region, mode };
        let is_needed = |old: &Record| {
            let superseded = region.contains(old.region) && command.clock.covers(&old.command.stamp);
            !superseded && !old.command.stamp.is_waited()
        };
        if mode == Mode::Read {
            let recent = self.reads.len().saturating_sub(Self::RECENT_READS)..;
            self.reads.extract_if(recent, |old| !is_needed(old)).for_each(drop);
            self.reads.push(record);
        } else {
            self.retain(is_needed);
            self.writes.push(record);
        }
        if self.len() > Self::SWEEP_FLOOR.max(2 * self.swept_to) {
            self.retain(|old| {
                !old.command.raw.has_ended() || (old.command.may_fail() && !old.command.stamp.is_waited())
            });
            self.swept_to = self.len();
        }
    }

    /// Whether a new owner that comes after `clock` may have the memory without waiting for anything more.
    pub fn is_free_after(&self, clock: &Clock) -> bool {
        self.records().all(|record| clock.covers(&record.command.stamp) || record.command.raw.has_ended())
    }

    /// As [`Self::is_free_after`], by declared order and host waits alone.
    pub fn precedes(&self, clock: &Clock) -> bool {
        self.records().all(|record| clock.covers(&record.command.stamp))
    }

    /// Turns the last owner's unfinished accesses into edges that the next owner gets unasked.
    pub fn change_owner(&mut self) {
        self.retain(|old| !old.command.stamp.is_waited() && !old.command.raw.has_ended());
        self.writes.append(&mut self.reads);
        self.writes.iter_mut().for_each(|record| record.mode = Mode::Initialise);
    }

    /// The commands that an access in `mode` to the whole allocation would have to follow.
    pub fn conflicts(&self, mode: Mode) -> Vec<Arc<Command>> {
        let conflicting = self.records().filter(|record| mode != Mode::Read || record.mode != Mode::Read);
        conflicting.map(|record| Arc::clone(&record.command)).collect()
    }

    fn records(&self) -> impl Iterator<Item = &Record> {
        self.writes.iter().chain(&self.reads)
    }

    fn retain(&mut self, keep: impl Fn(&Record) -> bool) {
        self.writes.retain(&keep);
        self.reads.retain(&keep);
    }

    fn len(&self) -> usize {
        self.writes.len() + self.reads.len()
    }
}
