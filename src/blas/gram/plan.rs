//! What every Gram kernel is planned from, and what its plan says.

use ndarray::Array2;
use smallvec::SmallVec;

use crate::kernels::shared::Split;

/// The runs added to one partial sum. More rows than that allows take another launch.
pub(super) const RUNS_PER_PARTIAL: usize = 256;
/// Runs of up to this many rows have the least bound on their error.
pub(super) const SHORT_RUN: usize = 256;

/// The arithmetic in which runs of rows are summed, before they join the totals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) enum Summation {
    /// f32, for f32 data. It is the fastest on most devices, and accurate enough for well-conditioned data.
    Plain,
    /// Pairs of f32, for f32 data on a device whose f64 is slow. Anywhere else it means `Wide`.
    Compensated,
    /// The widest type that the device has.
    Wide,
}

/// The data, as far as a plan depends on it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    pub rows: usize,
    pub features: usize,
    pub targets: usize,
    pub is_weighted: bool,
    /// Whether x's memory runs down its columns.
    pub by_steps: bool,
    /// The elements of x that one aligned copy can take, that way.
    pub chunk: usize,
    pub data_bytes: usize,
    /// Of the type that runs are summed in.
    pub run_bytes: usize,
    pub is_compensated: bool,
    /// The most runs to add to one partial sum.
    pub most_runs: usize,
}

impl Shape {
    /// Of data with one target and no weights, whose rows are contiguous.
    pub(super) fn by_rows<T, W>(rows: usize, features: usize, summation: Summation) -> Self {
        Self {
            rows,
            features,
            targets: 1,
            is_weighted: false,
            by_steps: false,
            chunk: 1,
            data_bytes: size_of::<T>(),
            run_bytes: if summation == Summation::Wide { size_of::<W>() } else { size_of::<T>() },
            is_compensated: summation == Summation::Compensated,
            most_runs: RUNS_PER_PARTIAL,
        }
    }

    pub fn columns(self) -> usize {
        self.features + self.targets + 1
    }

    /// With and without weights, in both layouts, aligned or not.
    pub(super) fn in_every_form(self) -> impl Iterator<Item = Self> {
        (0..8).map(move |case| {
            let chunk = if case & 4 > 0 { 16 / self.data_bytes } else { 1 };
            Self { is_weighted: case & 1 > 0, by_steps: case & 2 > 0, chunk, ..self }
        })
    }

    #[cfg(test)]
    pub(super) fn examples(rows: usize, features: usize) -> impl Iterator<Item = Self> {
        let narrow = [Summation::Plain, Summation::Wide].map(|it| Self::by_rows::<f32, f64>(rows, features, it));
        let wide = Self::by_rows::<f64, f64>(rows, features, Summation::Wide);
        narrow.into_iter().chain([wide]).flat_map(Self::in_every_form)
    }
}

/// The kernel, with what only it needs.
#[derive(Debug)]
pub(super) enum Kernel {
    /// The elements of each group's scratch memory.
    Cpu(usize),
    Panels,
    /// The table of jobs.
    Narrow(Array2<i32>),
    /// The groups that multiply the border by itself.
    Wide(usize),
}

#[derive(Debug)]
pub(super) struct Plan {
    pub kernel: Kernel,
    pub parameters: SmallVec<[(&'static str, usize); 16]>,
    pub split: Split,
    pub groups: usize,
    pub threads: usize,
    /// The leading rows that one launch takes.
    pub rows: usize,
    /// The rows in the longest run.
    pub run: usize,
    /// The partial sums in all, and those of each entry.
    pub partials: usize,
    pub partials_per_entry: usize,
}

impl Plan {
    /// Whether its program is built for the wide type. The matrix units' engine stages the data as it is, and widens it
    /// in registers.
    pub fn computes_wide(&self, summation: Summation) -> bool {
        summation == Summation::Wide && !matches!(self.kernel, Kernel::Wide(_))
    }
}

/// A kernel that does every job on every share of the rows.
pub(super) struct SplitK {
    pub side: usize,
    pub jobs: usize,
    /// The partial sums that a share keeps: of each entry, and in all.
    pub splits: usize,
    pub partials: usize,
    pub run: usize,
    /// A share is a multiple of this many rows.
    pub granule: usize,
    /// The most groups for each core.
    pub per_core: usize,
    pub threads: usize,
}

impl SplitK {
    /// The partial sums stay within this, or two shares' if that is more.
    const PARTIAL_BYTES: usize = 50 << 20;

    pub fn plan(self, cores: usize, shape: Shape, kernel: Kernel, parameters: &[(&'static str, usize)]) -> Plan {
        let affordable = (Self::PARTIAL_BYTES / (8 * self.partials)).max(2);
        let most = (self.per_core * cores / self.jobs).clamp(1, affordable);
        let shares = fullest((most.div_ceil(2)..=most).rev(), self.jobs, cores);
        let most_rows = (shares * self.splits * self.run * shape.most_runs).min(i32::MAX as usize);
        let rows = shape.rows.div_ceil(shape.rows.div_ceil(most_rows));
        let share_rows = rows.div_ceil(shares).next_multiple_of(self.granule);
        let shares = rows.div_ceil(share_rows);
        Plan {
            kernel,
            parameters: parameters.iter().copied().chain([("RUN", self.run)]).collect(),
            split: split(shape, self.side, [self.jobs, 0, shares, share_rows]),
            groups: shares * self.jobs,
            threads: self.threads,
            rows,
            run: self.run.min(share_rows / self.splits),
            partials: shares * self.partials,
            partials_per_entry: shares * self.splits,
        }
    }
}

pub(super) fn split(shape: Shape, side: usize, counts: [usize; 4]) -> Split {
    let [jobs, whole, shares, share_rows] = counts.map(|count| count as i32);
    let [side, features, targets] = [side, shape.features, shape.targets].map(|count| count as i32);
    Split { jobs, whole, shares, share_rows, side, features, targets }
}

/// The first of the `choices` of shares that finishes `jobs` soonest, in whole rounds of the cores.
pub(super) fn fullest(choices: impl Iterator<Item = usize>, jobs: usize, cores: usize) -> usize {
    let time = |shares: &usize| (jobs * shares).div_ceil(cores) as f64 / *shares as f64;
    choices.min_by(|a, b| time(a).total_cmp(&time(b))).unwrap_or(1)
}

/// The entries in a lower triangle.
pub(super) fn triangle(side: usize) -> usize {
    side * (side + 1) / 2
}
