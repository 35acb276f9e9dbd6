//! The geometry of cl_kernels/stats/gram/staged.cl. The names are those of stage.h there.

use ndarray::Array2;

use super::Sharing;
use crate::runtime::Profile;

/// The most blocks that a stage holds.
const MAX_STAGED: usize = 8;

#[derive(Clone, Copy, Debug)]
pub(super) struct Plan {
    blocks: usize,
    block: usize,
    border: usize,
    staged: usize,
    depth: usize,
    team: usize,
    teams: usize,
    splits: usize,
    down: usize,
    by_rows: bool,
    run: usize,
    groups_per_unit: usize,
}

fn tune(name: &str, default: usize) -> usize { std::env::var(name).ok().and_then(|v| v.parse().ok()).unwrap_or(default) } //TUNE

impl Plan {
    /// For `columns` columns, summed in a type of `run_bytes`, on the matrix units or not.
    pub fn new(_profile: &Profile, mma: bool, columns: usize, run_bytes: usize, by_rows: bool) -> Self {
        let (block, border, team, most_teams, local_bytes, run) = match mma {
            true => (if columns <= 24 { 16 } else { 32 }, 8, 32, 12, 48 << 10, 2048),
            false => (24, 0, 16, 16, 32 << 10, 256),
        };
        let most_teams = tune("T_TEAMS", most_teams); //TUNE
        let blocks = columns.saturating_sub(border).div_ceil(block).max(1);
        let (staged, teams) = (blocks.min(MAX_STAGED), (blocks * (blocks + 1) / 2).min(most_teams));
        let splits = 1 << (most_teams / teams).ilog2();
        let splits = tune("T_SPLITS", splits); //TUNE
        let (threads, width) = (team * teams * splits, staged * block + border);
        let depth: usize = 1 << (local_bytes / (2 * (width + 4) * run_bytes)).min(8 * splits.max(2)).ilog2();
        let depth = tune("T_DEPTH", depth); //TUNE
        // Along rows, a work-item keeps to one column if it can. Down columns, neighbours must share a memory transaction.
        let down = if by_rows { 1 << (threads / width).clamp(1, depth).ilog2() } else { (depth / 2).clamp(4, 16) };
        let down = tune("T_DOWN", down); //TUNE
        let groups_per_unit = if blocks == 1 { 4 } else if mma { 1 } else { 2 };
        let groups_per_unit = tune("T_GPU", groups_per_unit); //TUNE
        let run = tune("T_RUN", run); //TUNE
        Self { blocks, block, border, staged, depth, team, teams, splits, down, by_rows, run, groups_per_unit }
    }

    pub fn threads(self) -> usize {
        self.team * self.teams * self.splits
    }

    pub fn sharing(self, profile: &Profile, jobs: usize) -> Sharing {
        let (side, groups) = (self.blocks * self.block + self.border, self.groups_per_unit * profile.compute_units);
        Sharing { side, run: self.run, jobs, splits: self.splits, granule: 4 * self.depth, groups }
    }

    pub fn parameters(self, profile: &Profile) -> [(&'static str, usize); 10] {
        [
            ("BLOCK", self.block),
            ("BORDER", self.border),
            ("STAGED", self.staged),
            ("DEPTH", self.depth),
            ("TEAM", self.team),
            ("TEAMS", self.teams),
            ("SPLITS", self.splits),
            ("DOWN", self.down),
            ("BY_ROWS", self.by_rows.into()),
            ("COMPUTE_CAPABILITY", tune("T_CC", profile.nvidia_capability.map_or(0, |(major, _)| major as usize))),
        ]
    }

    /// A row for each job: its staged blocks, and then each team's two places among them.
    ///
    /// Tiles are taken down strips of four block rows, so that a job's tiles share few blocks.
    pub fn jobs(self) -> Array2<i32> {
        let strips = (0..self.blocks).step_by(4).map(|top| top..self.blocks.min(top + 4));
        let tiles = strips.flat_map(|rows| (0..rows.end).flat_map(move |col| (rows.start.max(col)..rows.end).map(move |row| [row, col])));

        let mut jobs: Vec<(Vec<usize>, Vec<usize>)> = Vec::new();
        for tile in tiles {
            let has_room = |(staged, places): &(Vec<usize>, Vec<usize>)| {
                let new = usize::from(!staged.contains(&tile[0])) + usize::from(tile[1] != tile[0] && !staged.contains(&tile[1]));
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::DeviceKind;

    #[test]
    fn every_plan_fits_its_device_and_covers_each_tile_once() {
        let profile = Profile::example(DeviceKind::Gpu, 100);
        for (mma, run_bytes, by_rows) in [(true, 8, true), (true, 8, false), (false, 8, true), (false, 4, false)] {
            for columns in 2..700 {
                let plan = Plan::new(&profile, mma, columns, run_bytes, by_rows);
                let local_bytes = 2 * plan.depth * (plan.staged * plan.block + plan.border + 4) * run_bytes;
                assert!(local_bytes <= if mma { 48 << 10 } else { 32 << 10 } && (mma || plan.threads() <= 256), "{plan:?}");
                assert!(plan.depth.is_multiple_of(plan.down) && plan.threads().is_multiple_of(plan.down), "{plan:?}");
                assert!(plan.depth.is_multiple_of(plan.splits * if mma { 4 } else { 1 }), "{plan:?}");
                assert!(plan.sharing(&profile, 1).side >= columns);

                let mut tiles = Vec::new();
                for job in plan.jobs().rows() {
                    let places = job.to_vec().split_off(plan.staged);
                    tiles.extend(places.chunks(2).filter(|at| at[0] >= 0).map(|at| (job[at[0] as usize], job[at[1] as usize])));
                }
                tiles.sort_unstable();
                assert!(tiles.into_iter().eq((0..plan.blocks as i32).flat_map(|row| (0..=row).map(move |col| (row, col)))));
            }
        }
    }
}
