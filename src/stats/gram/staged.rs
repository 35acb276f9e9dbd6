//! The geometry of the GPU kernels in cl_kernels/stats/gram. The names are those of stage.h there.

use ndarray::Array2;

use super::narrow::Sharing;
use crate::runtime::Profile;

/// The most blocks that a stage holds.
const MAX_STAGED: usize = 8;

/// How x lies in memory.
#[derive(Clone, Copy, Debug)]
pub(super) struct Source {
    pub element_bytes: usize,
    pub by_rows: bool,
    /// Whether its rows are contiguous, and each starts at a multiple of 16 bytes.
    pub aligned_rows: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Plan {
    blocks: usize,
    block: usize,
    border: usize,
    staged: usize,
    team: usize,
    teams: usize,
    splits: usize,
    pitch: usize,
    depth: usize,
    stages: usize,
    chunk: usize,
    down: usize,
    by_rows: bool,
    run: usize,
    groups_per_unit: usize,
}

impl Plan {
    /// For any GPU, with runs of a type of `run_bytes`.
    pub fn portable(columns: usize, run_bytes: usize, source: Source) -> Self {
        const LOCAL_BYTES: usize = 32 << 10;
        let plan = Self::tiled(columns, 24, 0, 16, 16, source);
        // The padding keeps successive rows off each other's banks.
        let pitch = plan.staged * plan.block + 4;
        let depth = power_of_two_within((LOCAL_BYTES / (2 * pitch * run_bytes)).min(64));
        let down = match source.by_rows {
            true => power_of_two_within((plan.threads() / (plan.staged * plan.block)).clamp(1, depth)),
            false => (depth / 4).clamp(4, 16),
        };
        Self { pitch, depth, stages: 2, chunk: 1, down, run: 256, groups_per_unit: 2, ..plan }
    }

    /// For NVIDIA's matrix units.
    pub fn mma(columns: usize, source: Source) -> Self {
        const LOCAL_BYTES: usize = 48 << 10;
        let is_narrow = columns <= 24;
        let plan = if is_narrow {
            Self::tiled(columns, 16, 8, 32, 8, source)
        } else {
            Self::tiled(columns, 32, 8, 32, 12, source)
        };
        // Four successive rows must start 32 bytes apart in the banks.
        let pitch = plan.staged * plan.block + plan.border + if source.element_bytes == 8 { 4 } else { 0 };
        let rows_that_fit = LOCAL_BYTES / (pitch * source.element_bytes);
        let depth = power_of_two_within(rows_that_fit / 3).max(4 * plan.splits);
        // Wide copies pay only where the products, and not the memory, set the pace.
        let chunk = if source.aligned_rows && source.element_bytes == 4 && !is_narrow { 4 } else { 1 };
        let fills_a_row = |down: &usize| {
            plan.threads().is_multiple_of(*down) && plan.threads() / down * chunk >= plan.staged * plan.block
        };
        let down = if source.by_rows { (1..=depth).rfind(fills_a_row).unwrap_or(1) } else { (depth / 4).clamp(4, 16) };
        let groups_per_unit = if is_narrow { 2 } else { 1 };
        let stages = rows_that_fit / depth;
        Self { pitch, depth, stages, chunk, down, run: 2048, groups_per_unit, ..plan }
    }

    /// Cuts the columns into blocks, and shares their tiles among at most `most_teams` teams of `team` work-items.
    fn tiled(columns: usize, block: usize, border: usize, team: usize, most_teams: usize, source: Source) -> Self {
        let blocks = columns.saturating_sub(border).div_ceil(block).max(1);
        let (staged, teams) = (blocks.min(MAX_STAGED), (blocks * (blocks + 1) / 2).min(most_teams));
        let (splits, by_rows) = (power_of_two_within(most_teams / teams), source.by_rows);
        Self { blocks, block, border, staged, team, teams, splits, by_rows, ..Self::default() }
    }

    pub fn threads(self) -> usize {
        self.team * self.teams * self.splits
    }

    pub fn sharing(self, profile: &Profile, jobs: usize) -> Sharing {
        let (side, groups) = (self.blocks * self.block + self.border, self.groups_per_unit * profile.compute_units);
        Sharing { side, run: self.run, jobs, splits: self.splits, granule: 4 * self.depth, groups }
    }

    pub fn parameters(self, profile: &Profile) -> [(&'static str, usize); 13] {
        [
            ("BLOCK", self.block),
            ("BORDER", self.border),
            ("STAGED", self.staged),
            ("TEAM", self.team),
            ("TEAMS", self.teams),
            ("SPLITS", self.splits),
            ("PITCH", self.pitch),
            ("DEPTH", self.depth),
            ("STAGES", self.stages),
            ("CHUNK", self.chunk),
            ("DOWN", self.down),
            ("BY_ROWS", self.by_rows.into()),
            ("COMPUTE_CAPABILITY", profile.nvidia_generation()),
        ]
    }

    /// A row for each job: its staged blocks, and then each team's two places among them.
    ///
    /// Tiles are taken down strips of four block rows, so that a job's tiles share few blocks.
    pub fn jobs(self) -> Array2<i32> {
        let strips = (0..self.blocks).step_by(4).map(|top| top..self.blocks.min(top + 4));
        let tiles = strips.flat_map(|rows| {
            (0..rows.end).flat_map(move |col| (rows.start.max(col)..rows.end).map(move |row| [row, col]))
        });

        let mut jobs: Vec<(Vec<usize>, Vec<usize>)> = Vec::new();
        for tile in tiles {
            let has_room = |(staged, places): &(Vec<usize>, Vec<usize>)| {
                let new = usize::from(!staged.contains(&tile[0]))
                    + usize::from(tile[1] != tile[0] && !staged.contains(&tile[1]));
                places.len() < 2 * self.teams && staged.len() + new <= self.staged
            };
            let (mut staged, mut places) = jobs.pop_if(|job| has_room(job)).unwrap_or_default();
            for block in tile {
                places.push(staged.iter().position(|&other| other == block).unwrap_or_else(|| {
                    staged.push(block);
                    staged.len() - 1
                }));
            }
            jobs.push((staged, places));
        }
        Array2::from_shape_fn((jobs.len(), self.staged + 2 * self.teams), |(job, i)| {
            let entry = if i < self.staged { jobs[job].0.get(i) } else { jobs[job].1.get(i - self.staged) };
            entry.map_or(-1, |&entry| entry as i32)
        })
    }
}

fn power_of_two_within(limit: usize) -> usize {
    1 << limit.ilog2()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::DeviceKind;

    #[test]
    fn every_plan_fits_its_device_and_covers_each_tile_once() {
        let profile = Profile::example(DeviceKind::Gpu, 100);
        let layouts = [(true, true), (true, false), (false, false)];
        let sources = [4, 8].map(|element_bytes| {
            layouts.map(|(by_rows, aligned_rows)| Source { element_bytes, by_rows, aligned_rows })
        });
        for (source, mma) in sources.as_flattened().iter().flat_map(|&source| [(source, false), (source, true)]) {
            for columns in 2..700 {
                let plan = if mma {
                    Plan::mma(columns, source)
                } else {
                    Plan::portable(columns, source.element_bytes, source)
                };
                let local_bytes = plan.stages * plan.depth * plan.pitch * source.element_bytes;
                assert!(plan.stages >= 2 && local_bytes <= if mma { 48 << 10 } else { 32 << 10 }, "{plan:?}");
                assert!(mma || (plan.threads() <= 256 && plan.depth.is_multiple_of(plan.down)), "{plan:?}");
                assert!(
                    plan.threads().is_multiple_of(plan.down) && (plan.run * plan.splits).is_multiple_of(plan.depth),
                    "{plan:?}"
                );
                assert!(plan.depth.is_multiple_of(plan.splits * if mma { 4 } else { 1 }), "{plan:?}");
                assert!(plan.sharing(&profile, 1).side >= columns);

                let mut tiles = Vec::new();
                for job in plan.jobs().rows() {
                    let places = job.to_vec().split_off(plan.staged);
                    tiles.extend(
                        places.chunks(2).filter(|at| at[0] >= 0).map(|at| (job[at[0] as usize], job[at[1] as usize])),
                    );
                }
                tiles.sort_unstable();
                assert!(
                    tiles.into_iter().eq((0..plan.blocks as i32).flat_map(|row| (0..=row).map(move |col| (row, col))))
                );
            }
        }
    }
}
