//! The kernels that leave whole matrices of partial sums, one for each share of the rows.

use super::{Gram, RUNS_PER_PARTIAL, Round, Runs, cpu, staged};
use crate::array::{MatRef, Matrix, Real};
use crate::error::Result;
use crate::runtime::{Event, Queue, Variant, programs};

/// How a slab's rows are shared out, whatever the variant.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sharing {
    /// Rows and columns of a partial Gram matrix, with padding.
    pub side: usize,
    /// Rows in a run.
    pub run: usize,
    /// Groups on each share, each with some of the tiles.
    pub jobs: usize,
    /// Partial sums that each share keeps.
    pub splits: usize,
    /// A share is a multiple of this many rows.
    pub granule: usize,
    /// Groups that fill the device.
    pub groups: usize,
}

impl Sharing {
    /// The rows in a slab and in each of its shares, when `rows` remain.
    fn divide(self, rows: usize, most_runs: usize) -> (usize, usize) {
        // Keeps the partial sums within 48 MiB, or two matrices of doubles if that is more.
        let affordable = ((48 << 20) / (8 * self.side * self.side * self.splits)).max(2);
        let shares = (self.groups / self.jobs).clamp(1, affordable);
        let slab_rows = rows.div_ceil(rows.div_ceil(shares * self.splits * self.run * most_runs));
        (slab_rows, slab_rows.div_ceil(shares).next_multiple_of(self.granule))
    }
}

enum Kernel {
    Cpu(cpu::Plan),
    /// With its table of jobs.
    Staged(staged::Plan, Matrix<i32>),
}

pub(super) struct Plan {
    kernel: Kernel,
    sharing: Sharing,
    share_rows: usize,
}

impl Plan {
    /// Plans for a Gram matrix of `columns`, with runs of `run_bytes`, and says how many of x's rows it takes.
    pub fn new<T: Real>(
        queue: &Queue,
        variant: Variant,
        x: MatRef<'_, T>,
        columns: usize,
        run_bytes: usize,
    ) -> Result<(Self, usize)> {
        let profile = queue.profile();
        let (kernel, sharing) = if variant == Variant::Cpu {
            let plan = cpu::Plan::new(profile, columns, run_bytes);
            (Kernel::Cpu(plan), plan.sharing)
        } else {
            // Host memory that is read in place can start anywhere.
            let aligned_rows = x.rows_are_aligned(16) && !queue.context().reads_host_memory();
            let source =
                staged::Source { element_bytes: size_of::<T>(), by_rows: !x.layout.rows_are_fastest(), aligned_rows };
            let plan = match variant {
                Variant::NvidiaMma => staged::Plan::mma(columns, source),
                _ => staged::Plan::portable(columns, run_bytes, source),
            };
            let jobs = plan.jobs();
            let listed = if jobs.nrows() > 1 { jobs.t() } else { jobs.slice(ndarray::s![..0, ..0]) };
            (Kernel::Staged(plan, Matrix::from_ndarray(queue, listed)?), plan.sharing(profile, jobs.nrows()))
        };
        let (rows, share_rows) =
            sharing.divide(x.nrows(), if profile.cuts_loops_short() { 2 } else { RUNS_PER_PARTIAL });
        Ok((Self { kernel, sharing, share_rows }, rows))
    }

    pub fn longest_run(&self) -> usize {
        self.sharing.run.min(self.share_rows / self.sharing.splits)
    }

    pub fn sum<T: Real, W: Real>(
        &self,
        queue: &Queue,
        gram: &Gram<'_, T, W>,
        round: Round<'_, W>,
        totals: &mut Matrix<W>,
        ready: &Event,
    ) -> Result<Event> {
        let Sharing { side, splits, .. } = self.sharing;
        let count = gram.x.nrows().div_ceil(self.share_rows) * splits;
        let mut partials = Matrix::<W>::workspace(queue, side * side, count, &[ready])?;
        let multiplied = match gram.runs {
            Runs::Native => self.multiply::<T, W, T>(queue, gram, round, &mut partials, ready)?,
            Runs::Wide => self.multiply::<T, W, W>(queue, gram, round, &mut partials, ready)?,
        };
        // Four neighbouring entries fill a memory transaction.
        let lanes = (count / 8).next_power_of_two().min(queue.group_size().div_ceil(4));
        let groups = totals.ncols() * totals.ncols().div_ceil(queue.group_size() / lanes);
        let add = gram.kernel(queue, "add_partials")?.flag(round.again).index(side).value(lanes as i32);
        add.read(round.flags).read(&partials).write(totals).run(queue, groups, &[&multiplied])
    }

    /// Launches the Gram kernel with runs of type `R`.
    fn multiply<T: Real, W: Real, R: Real>(
        &self,
        queue: &Queue,
        gram: &Gram<'_, T, W>,
        Round { again, frame, flags }: Round<'_, W>,
        partials: &mut Matrix<W>,
        ready: &Event,
    ) -> Result<Event> {
        let Sharing { side, run, jobs, splits, .. } = self.sharing;
        let groups = partials.ncols() / splits * jobs;
        let start = |own: &[(&str, usize)]| {
            let parameters = [&gram.types()[..], &[("RUN", run)], own].concat();
            Ok(queue
                .kernel_with::<R>(programs::GRAM, "gram", &parameters)?
                .flag(again)
                .index(self.share_rows)
                .index(side))
        };
        match &self.kernel {
            Kernel::Cpu(plan) => {
                let mut scratch = Matrix::<R>::workspace(queue, plan.scratch_len(), groups, &[ready])?;
                let launch = gram.pass_to(start(&[])?.value(jobs as i32)).read(frame).read(flags);
                launch.write(partials).write(&mut scratch).run(queue, groups, &[ready])
            }
            Kernel::Staged(plan, table) => {
                let launch =
                    gram.pass_to(start(&plan.parameters(queue.profile()))?.read(table)).read(frame).read(flags);
                launch.write(partials).run_groups(queue, groups, plan.threads(), &[ready])
            }
        }
    }
}
