//! How a stack's members are dealt out to groups, and where their workspace lies.

use super::Limit;
use crate::array::{Matrix, Real};
use crate::error::Result;
use crate::kernels::shared::{CREW_GROUP, Crewing, Crews};
use crate::runtime::{Capabilities, Event, Launch, Queue};

/// The numbers of a member's workspace, which holds blocks of these shapes as `take_block` lays them out.
pub(super) fn room(blocks: &[(usize, usize)]) -> usize {
    blocks.iter().map(|(rows, cols)| rows * (cols | 1)).sum()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Plan {
    crewing: Crewing,
    groups: usize,
    /// A group's workspace in local memory, or else in scratch.
    local_reals: usize,
    scratch_reals: usize,
}

impl Plan {
    fn new<T>(device: &Capabilities, count: usize, room: usize) -> Self {
        /// Little enough for several groups to share a core, and enough for a matrix of 64×64 in f64.
        const LOCAL_BYTES: usize = 44 << 10;
        /// Waking another of a CPU's cores costs about as much as factoring this many elements.
        const LEAST_ELEMENTS: usize = 16384;

        let plan = |members: usize, pitch: usize, groups: usize, local_reals, scratch_reals| {
            let crewing = Crewing { members: members as i32, pitch: pitch as i32 };
            Self { crewing, groups: groups.min(count.div_ceil(members)), local_reals, scratch_reals }
        };
        if device.is_serial() {
            let lanes = device.vector_width(size_of::<T>());
            return plan(lanes, room, (count * room).div_ceil(LEAST_ELEMENTS).min(device.cores), 0, room * lanes);
        }
        // Members start a crew's width of banks apart.
        let pitch = |members: usize| {
            let width = (32 / members).max(1);
            (room.div_ceil(width) | 1) * width
        };
        let local_reals = LOCAL_BYTES.min(device.local_bytes - 1024) / size_of::<T>();
        // A few members are spread over the cores.
        let most = count.div_ceil(device.cores).next_power_of_two().min(CREW_GROUP);
        match (0..=most.ilog2()).rev().map(|bits| 1 << bits).find(|&members| members * pitch(members) <= local_reals) {
            Some(members) => plan(members, pitch(members), usize::MAX, local_reals, 0),
            None => plan(1, room, 4 * device.cores, 0, room),
        }
    }
}

/// One launch on `count` members, each of which needs so much `room`.
pub(super) struct Batch<T> {
    plan: Plan,
    scratch: Matrix<T>,
}

impl<T: Real> Batch<T> {
    pub fn new(queue: &Queue, count: usize, room: usize, ready: &Event) -> Result<Self> {
        let plan = Plan::new::<T>(queue.capabilities(), count, room);
        let scratch = Matrix::workspace(queue, plan.scratch_reals.next_multiple_of(32), plan.groups, &[ready])?;
        Ok(Self { plan, scratch })
    }

    /// Those of the kernel's program.
    pub fn parameters(&self) -> [(&'static str, usize); 1] {
        [("LOCAL_REALS", self.plan.local_reals)]
    }

    pub fn crews<'a>(&'a self, limit: Limit<'a>) -> Crews<'a, T> {
        let scratch = self.scratch.view();
        Crews { crewing: self.plan.crewing, scratch: scratch.written(), limit: limit.unwrap_or(scratch.nothing()) }
    }

    pub fn run(&self, queue: &Queue, launch: Launch<'_>, ready: &Event) -> Result<Event> {
        launch.run_groups(queue, self.plan.groups, queue.group_size().min(CREW_GROUP), &[ready])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::Variant;

    #[test]
    fn a_group_takes_as_many_members_as_its_local_memory_holds() {
        let gpu = Capabilities { local_bytes: 48 << 10, ..Capabilities::example(Variant::NvidiaMma, 132) };
        let plan = |count, n| Plan::new::<f64>(&gpu, count, room(&[(n, n), (n, 1)]));
        assert_eq!([3, 16, 64].map(|n| plan(1_000_000, n).crewing.members), [128, 16, 1]);
        assert_eq!((plan(100, 3).groups, plan(100, 3).scratch_reals), (100, 0));
        assert_eq!((plan(10_000, 80).groups, plan(10_000, 80).local_reals), (528, 0));
    }
}
