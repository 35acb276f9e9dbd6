//! The geometry of cl_kernels/stats/gram/cpu.cl.

use super::narrow::Sharing;
use crate::runtime::Profile;

#[derive(Clone, Copy, Debug)]
pub(super) struct Plan {
    pub sharing: Sharing,
}

impl Plan {
    /// Two strips of a run this long fit a core's L1 cache together.
    const RUN: usize = 128;
    /// Each job packs every column, which is cheap beside the products only if it has this many to itself.
    const COLUMNS_PER_JOB: usize = 384;

    pub fn new(profile: &Profile, columns: usize, run_bytes: usize) -> Self {
        let side = columns.next_multiple_of(3 * profile.vector_width(run_bytes));
        let jobs = (side / Self::COLUMNS_PER_JOB).clamp(1, profile.compute_units);
        // Several groups for each core, so that one that is slowed does not hold up the rest.
        let groups = 4 * profile.compute_units.min(256);
        Self { sharing: Sharing { side, run: Self::RUN, jobs, splits: 1, granule: Self::RUN, groups } }
    }

    /// A packed run, the scales and the shifts, in whole cache lines.
    pub fn scratch_len(self) -> usize {
        ((Self::RUN + 2) * self.sharing.side).next_multiple_of(16)
    }
}
