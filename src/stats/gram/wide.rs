//! The geometry of the kernel for wide data on NVIDIA's matrix units. The names are those of
//! cl_kernels/stats/wide/jobs.h.

use bytemuck::{Pod, Zeroable};

use super::{Gram, RUNS_PER_PARTIAL, Round};
use crate::array::{MatRef, Matrix, Real};
use crate::blas::staging_of;
use crate::error::Result;
use crate::runtime::{Event, Queue, programs};

const THREADS: usize = 256;
const SIDE: usize = 128;
const BORDER_SIDE: usize = 32;
/// The rows that are summed before they join a partial sum.
pub(super) const RUN: usize = 2048;

/// Whether it beats the narrower kernel, which wastes less on padding but is slow on data that lies by columns.
pub(super) fn suits<T: Real>(x: MatRef<'_, T>, targets: usize) -> bool {
    let is_padding_slight = size_of::<T>() == size_of::<f64>() && x.ncols() <= 2 * SIDE;
    targets < BORDER_SIDE && x.ncols() > if x.layout.rows_are_fastest() || is_padding_slight { 224 } else { 320 }
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Sharing {
    blocks: u32,
    whole: u32,
    shares: u32,
    share_rows: u32,
}

impl Sharing {
    /// The jobs that are left over from whole rounds of the device are shared out over at most this many more rounds.
    const MAX_ROUNDS: usize = 3;

    /// Takes as many of `rows` rows as the partial sums can hold, and says how many that is.
    pub fn new(cores: usize, rows: usize, features: usize) -> (Self, usize) {
        let blocks = features.div_ceil(SIDE);
        let jobs = blocks * (blocks + 1) / 2;
        let (whole, rest) = (jobs / cores * cores, (jobs % cores).max(1));
        let time = |shares: &usize| (rest * shares).div_ceil(cores) as f64 / *shares as f64;
        let shares = (1..=Self::MAX_ROUNDS * cores / rest).min_by(|a, b| time(a).total_cmp(&time(b))).unwrap_or(1);
        let rows = rows.div_ceil(rows.div_ceil(RUN * RUNS_PER_PARTIAL * if whole > 0 { 1 } else { shares }));
        // Whole slices, so that every share is aligned as the first is.
        let share_rows = rows.div_ceil(shares).next_multiple_of(64);
        (bytemuck::cast([blocks, whole, rows.div_ceil(share_rows), share_rows].map(|count| count as u32)), rows)
    }

    pub fn sum<T: Real, W: Real>(
        self,
        queue: &Queue,
        gram: &Gram<'_, T, W>,
        Round { again, frame, flags }: Round<'_, W>,
        totals: &mut Matrix<W>,
        ready: &Event,
    ) -> Result<Event> {
        let (by_steps, chunk) = staging_of(queue, gram.x.t());
        let generation = queue.profile().nvidia_generation();
        let own = [("RUN", RUN), ("BY_STEPS", by_steps.into()), ("CHUNK", chunk), ("COMPUTE_CAPABILITY", generation)];
        // Enough shares that no work-item sums more than a run.
        let (entries, shares) = ((gram.y.ncols() + 1).pow(2), gram.x.nrows().div_ceil(THREADS * RUN).max(64));
        let mut corners = Matrix::<W>::workspace(queue, entries, shares, &[ready])?;
        let border = gram.pass_to(gram.kernel(queue, "multiply_border")?.flag(again)).read(frame).read(flags);
        let bordered = border.write(&mut corners).run(queue, entries * shares, &[ready])?;

        let mut partials = Matrix::<W>::workspace(queue, SIDE * SIDE, self.groups(), &[ready])?;
        let multiply = queue.kernel_with::<T>(programs::WIDE_GRAM, "wide_gram", &[&gram.types()[..], &own].concat())?;
        let multiply = gram.pass_to(multiply.flag(again).bytes(self)).read(frame).read(flags);
        let multiplied = multiply.write(&mut partials).run_groups(queue, self.groups(), THREADS, &[&bordered])?;

        let (gather, entries) = (gram.kernel(queue, "gather_wide")?.flag(again).bytes(self), totals.ncols().pow(2));
        let gather = gather.value(gram.x.ncols() as i32).read(flags).read(&partials).read(&corners);
        gather.write(totals).run_items(queue, entries, &[&multiplied])
    }

    fn groups(self) -> usize {
        let jobs = self.blocks * (self.blocks + 1) / 2;
        (self.whole + (jobs - self.whole) * self.shares) as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_groups_cover_the_rows_and_leave_the_device_little_idle() {
        for features in (225..5000).step_by(97) {
            let (sharing, rows) = Sharing::new(132, 400_000, features);
            let (shares, share_rows) = (sharing.shares as usize, sharing.share_rows as usize);
            assert!(rows == 400_000 && (shares - 1) * share_rows < rows && rows <= shares * share_rows);
            assert!(sharing.groups() as f64 >= 0.7 * sharing.groups().next_multiple_of(132) as f64, "{sharing:?}");
        }
    }
}
