//! Summing the products of a slab's columns: choosing the variant and its geometry, and launching it.

mod cpu;
mod staged;

use super::Rows;

use crate::array::{MatRef, Matrix, Real, Vector};
use crate::error::Result;
use crate::runtime::{Event, Launch, Queue, Variant, programs};

/// The floor under a sum's error, in units of ε, for runs of up to `SHORT_RUN` rows. Like terms round alike, so error grows
/// in proportion to a longer run: by about ε for every 70 rows, which this covers twice over.
const ROUNDING_MARGIN: f64 = 8.0;
const SHORT_RUN: usize = 256;
/// The runs added to one partial sum. More rows than that allows make another slab.
const RUNS_PER_PARTIAL: usize = 256;
/// Bounds the workspace for the weights' roots.
const MAX_WEIGHTED_ROWS: usize = 4 << 20;

/// The type that runs of rows are summed in, before they join the wide totals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Runs {
    /// The data's type. For f32 that is faster on most devices, and accurate enough for well-conditioned data.
    Native,
    /// The wide type.
    Wide,
}

/// How a slab's rows are shared out, whatever the variant.
#[derive(Clone, Copy, Debug)]
struct Sharing {
    /// Rows and columns of a partial Gram matrix, with padding.
    side: usize,
    /// Rows in a run.
    run: usize,
    /// Groups on each share, each with some of the tiles.
    jobs: usize,
    /// Partial sums that each share keeps.
    splits: usize,
    /// A share is a multiple of this many rows.
    granule: usize,
    /// Groups that fill the device.
    groups: usize,
}

impl Sharing {
    /// The rows in a slab and in each of its shares, when `rows` remain.
    fn divide(self, rows: usize) -> (usize, usize) {
        // Keeps the partial sums within 48 MiB, or two matrices of doubles if that is more.
        let affordable = ((48 << 20) / (8 * self.side * self.side * self.splits)).max(2);
        let shares = (self.groups / self.jobs).clamp(1, affordable);
        let slab_rows = rows.div_ceil(rows.div_ceil(shares * self.splits * self.run * RUNS_PER_PARTIAL));
        (slab_rows, slab_rows.div_ceil(shares).next_multiple_of(self.granule))
    }
}

enum Plan {
    Cpu(cpu::Plan),
    /// With its table of jobs.
    Staged(staged::Plan, Matrix<i32>),
}

/// The Gram matrix of `[x | y | 1]`, for data of type `T` and totals of type `W`.
pub(super) struct Gram<'a, T, W> {
    pub x: MatRef<'a, T>,
    pub y: MatRef<'a, T>,
    /// The roots of the weights; empty without any.
    pub roots: Vector<W>,
    runs: Runs,
    plan: Plan,
    sharing: Sharing,
    share_rows: usize,
}

impl<'a, T: Real, W: Real> Gram<'a, T, W> {
    /// Plans for as many of the leading rows as one slab takes, and for work that comes after `ready`.
    pub fn plan(queue: &Queue, runs: Runs, Rows { x, y, weights }: Rows<'a, T>, ready: &Event) -> Result<Self> {
        let (profile, columns) = (queue.profile(), x.ncols() + y.ncols() + 1);
        let run_bytes = if runs == Runs::Native { size_of::<T>() } else { size_of::<W>() };
        let (plan, sharing) = if queue.variant() == Variant::Cpu {
            let plan = cpu::Plan::new(profile, columns, run_bytes);
            (Plan::Cpu(plan), plan.sharing)
        } else {
            // Host memory that is read in place can start anywhere.
            let aligned_rows = x.rows_are_aligned(16) && !queue.context().reads_host_memory();
            let source =
                staged::Source { element_bytes: size_of::<T>(), by_rows: !x.layout.rows_are_fastest(), aligned_rows };
            let plan = match queue.variant() {
                Variant::NvidiaMma if run_bytes == size_of::<f64>() && weights.is_none() => {
                    staged::Plan::mma(columns, source)
                }
                _ => staged::Plan::portable(columns, run_bytes, source),
            };
            let jobs = plan.jobs();
            let listed = if jobs.nrows() > 1 { jobs.t() } else { jobs.slice(ndarray::s![..0, ..0]) };
            (Plan::Staged(plan, Matrix::from_ndarray(queue, listed)?), plan.sharing(profile, jobs.nrows()))
        };
        let (rows, share_rows) =
            sharing.divide(if weights.is_some() { x.nrows().min(MAX_WEIGHTED_ROWS) } else { x.nrows() });
        let roots = Vector::workspace(queue, if weights.is_some() { rows } else { 0 }, &[ready])?;
        Ok(Self { x: x.block(..rows, ..)?, y: y.block(..rows, ..)?, roots, runs, plan, sharing, share_rows })
    }

    /// Passes the slab for a parameter declared `BATCH`.
    pub fn pass_to<'b>(&'b self, launch: Launch<'b>) -> Launch<'b> {
        launch.read(&self.x).read(&self.y).read(&self.roots)
    }

    /// Starts a launch of one of the kernels around the Gram kernel.
    pub fn kernel(&self, queue: &Queue, name: &'static str) -> Result<Launch<'static>> {
        queue.kernel_with::<W>(programs::STATS, name, &self.types())
    }

    fn types(&self) -> [(&'static str, usize); 3] {
        let (data, wide) = (8 * size_of::<T>(), 8 * size_of::<W>());
        [("DATA_BITS", data), ("RUN_BITS", if self.runs == Runs::Native { data } else { wide }), ("WIDE_BITS", wide)]
    }

    /// The relative error of the sums.
    pub fn rounding(&self) -> W {
        let epsilon = if self.runs == Runs::Native { T::epsilon().into_f64() } else { W::epsilon().into_f64() };
        let longest_run = self.sharing.run.min(self.share_rows / self.sharing.splits).max(SHORT_RUN);
        W::from_f64(ROUNDING_MARGIN * epsilon * longest_run as f64 / SHORT_RUN as f64)
    }

    /// Each column's measured relative error, for runs in the data's type; nothing for wide ones.
    pub fn measure_drift(&self, queue: &Queue, frame: &Matrix<W>, ready: &Event) -> Result<(Vector<W>, Event)> {
        let count = if self.runs == Runs::Native { frame.nrows() } else { 0 };
        let mut drift = Vector::workspace(queue, count, &[ready])?;
        let measure = self.pass_to(self.kernel(queue, "measure_drift")?.index(self.sharing.run)).read(frame);
        let measured = measure.write(&mut drift).run(queue, count, &[ready])?;
        Ok((drift, measured))
    }

    /// A sum of squares below this may have lost terms to underflow.
    pub fn smallest_safe_sum(&self) -> W {
        let smallest = if self.runs == Runs::Native {
            T::min_positive_value().into_f64()
        } else {
            W::min_positive_value().into_f64()
        };
        W::from_f64(smallest.sqrt())
    }

    /// Writes the lower triangle of `totals`, in pairs. With `again`, only if `flags` says that the frame has changed.
    pub fn sum(
        &self,
        queue: &Queue,
        again: bool,
        frame: &Matrix<W>,
        flags: &Vector<i32>,
        totals: &mut Matrix<W>,
        ready: &Event,
    ) -> Result<Event> {
        let Sharing { side, splits, .. } = self.sharing;
        let count = self.x.nrows().div_ceil(self.share_rows) * splits;
        let mut partials = Matrix::<W>::workspace(queue, side * side, count, &[ready])?;
        let multiplied = match self.runs {
            Runs::Native => self.multiply::<T>(queue, again, frame, flags, &mut partials, ready)?,
            Runs::Wide => self.multiply::<W>(queue, again, frame, flags, &mut partials, ready)?,
        };
        // Four neighbouring entries fill a memory transaction.
        let lanes = (count / 8).next_power_of_two().min(queue.group_size().div_ceil(4));
        let groups = totals.ncols() * totals.ncols().div_ceil(queue.group_size() / lanes);
        let add = self.kernel(queue, "add_partials")?.flag(again).index(side).value(lanes as i32);
        add.read(flags).read(&partials).write(totals).run(queue, groups, &[&multiplied])
    }

    /// Launches the Gram kernel with runs of type `R`.
    fn multiply<R: Real>(
        &self,
        queue: &Queue,
        again: bool,
        frame: &Matrix<W>,
        flags: &Vector<i32>,
        partials: &mut Matrix<W>,
        ready: &Event,
    ) -> Result<Event> {
        let Sharing { side, run, jobs, splits, .. } = self.sharing;
        let groups = partials.ncols() / splits * jobs;
        let kernel = |own: &[(&str, usize)]| {
            let parameters = [&self.types()[..], &[("RUN", run)], own].concat();
            Ok(queue
                .kernel_with::<R>(programs::GRAM, "gram", &parameters)?
                .flag(again)
                .index(self.share_rows)
                .index(side))
        };
        match &self.plan {
            Plan::Cpu(plan) => {
                let mut scratch = Matrix::<R>::workspace(queue, plan.scratch_len(), groups, &[ready])?;
                let gram = self.pass_to(kernel(&[])?.value(jobs as i32)).read(frame).read(flags);
                gram.write(partials).write(&mut scratch).run(queue, groups, &[ready])
            }
            Plan::Staged(plan, table) => {
                let gram = self.pass_to(kernel(&plan.parameters(queue.profile()))?.read(table)).read(frame).read(flags);
                gram.write(partials).run_groups(queue, groups, plan.threads(), &[ready])
            }
        }
    }
}
