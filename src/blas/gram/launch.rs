//! Launching a Gram kernel, and what can be said of its rounding.

use super::geometry::Geometry;
use super::plan::{Kernel, Plan, RUNS_PER_PARTIAL, SHORT_RUN, Shape, Summation, triangle};
use crate::array::{MatRef, Matrix, Real, Vector};
use crate::blas::gemm::staging_of;
use crate::error::Result;
use crate::kernels::gram::Program;
use crate::kernels::shared::{self, Batch, ROUNDING_MARGIN};
use crate::runtime::{Event, Queue, Variant};

/// A compensated sum is good to this many times the square of f32's ε: its low part takes up to 16 terms before it is
/// normalised, and is rounded at each.
const COMPENSATED_ERROR: f64 = 32.0;
/// The operations in one compensated product and sum.
const COMPENSATED_COST: f64 = 10.0;

/// The Gram matrix of as many rows as one set of partial sums takes, for data of type `T` and totals of type `W`.
pub(crate) struct Gram<'a, T, W> {
    pub batch: Batch<'a, T>,
    /// What the device makes of the one asked for.
    pub summation: Summation,
    plan: Plan,
    /// The rows that one launch has time for.
    launch_rows: f64,
    jobs: Option<Matrix<i32>>,
    partials: Vector<W>,
}

impl Summation {
    /// What this means for data of type `T` on the queue's device.
    pub fn on<T>(self, queue: &Queue) -> Self {
        let device = queue.capabilities();
        let has_choice = size_of::<T>() < size_of::<f64>() && device.fp64;
        let compensates = !device.has_fast_f64() && device.variant == Variant::PortableGpu;
        if has_choice && (self == Self::Plain || compensates) { self } else { Self::Wide }
    }

    /// For rows that cannot be read again. Only wide sums are sure to keep every digit of f32 data, however it is
    /// conditioned, so the caller must have asked for fewer `digits` to get any other.
    pub fn of_stream(digits: Option<u32>) -> Self {
        if digits.is_some_and(|digits| digits < f32::DIGITS) { Self::Compensated } else { Self::Wide }
    }

    /// Whether plain sums of `T` are faster than wide ones on the queue's device.
    pub fn plain_is_faster<T>(queue: &Queue) -> bool {
        Self::Plain.on::<T>(queue) == Self::Plain && queue.capabilities().variant != Variant::NvidiaMma
    }
}

impl Shape {
    pub(super) fn of<T: Real, W>(queue: &Queue, batch: Batch<'_, T>, summation: Summation) -> Self {
        let ((rows, features), (by_steps, chunk)) = (batch.x.shape(), staging_of(queue, batch.x.t()));
        Self {
            targets: batch.y.ncols(),
            is_weighted: batch.weights.nrows() > 0,
            by_steps,
            chunk,
            most_runs: if queue.profile().cuts_loops_short() { 2 } else { RUNS_PER_PARTIAL },
            ..Self::by_rows::<T, W>(rows, features, summation)
        }
    }
}

impl<'a, T: Real, W: Real> Gram<'a, T, W> {
    /// Runs `work`, which comes after `ready`, on the Gram matrix of the leading rows of `batch`. If the device refuses
    /// its fastest kernel, `work` is run again with the portable one.
    pub fn with<R>(
        queue: &Queue,
        batch: Batch<'a, T>,
        summation: Summation,
        ready: &Event,
        mut work: impl FnMut(Self) -> Result<R>,
    ) -> Result<R> {
        let summation = summation.on::<T>(queue);
        let shape = Shape::of::<T, W>(queue, batch, summation);
        let proof = super::proof::proof::<T, W>();
        queue.require_proof(&proof)?;
        queue.or_portable(proof.work, |variant, is_tuned| {
            let geometry = Geometry::chosen(queue.capabilities(), variant, shape, is_tuned);
            work(Self::new(queue, batch, summation, geometry, ready)?)
        })
    }

    pub(super) fn new(
        queue: &Queue,
        batch: Batch<'a, T>,
        summation: Summation,
        geometry: Geometry,
        ready: &Event,
    ) -> Result<Self> {
        let (device, mut shape) = (queue.capabilities(), Shape::of::<T, W>(queue, batch, summation));
        let launch_rows = match summation {
            Summation::Wide => device.launch_work::<W>(),
            Summation::Plain => device.launch_work::<T>(),
            Summation::Compensated => device.launch_work::<T>() / COMPENSATED_COST,
        } / triangle(shape.columns()) as f64;
        // The CPU's kernel can go on where it left off. Any other takes fewer rows, in equal slabs.
        if !device.is_serial() {
            shape.rows = shape.rows.div_ceil(shape.rows.div_ceil((launch_rows as usize).max(SHORT_RUN)));
        }
        let plan = geometry.plan(device, shape);
        let jobs = match &plan.kernel {
            Kernel::Narrow(table) if !table.is_empty() => Some(Matrix::from_ndarray(queue, table)?),
            _ => None,
        };
        let leading = |a: MatRef<'a, T>| a.block(..plan.rows.min(a.nrows()), ..);
        let batch = Batch { x: leading(batch.x)?, y: leading(batch.y)?, weights: leading(batch.weights)? };
        Ok(Self {
            batch,
            summation,
            launch_rows,
            jobs,
            partials: Vector::workspace(queue, plan.partials, &[ready])?,
            plan,
        })
    }

    /// The rows in the longest run.
    pub fn run(&self) -> usize {
        self.plan.run
    }

    /// The floor under the sums' relative error. Like terms round alike, so error grows in proportion to a long run: by
    /// about ε for every 70 rows, which the margin covers twice over.
    pub fn rounding(&self) -> f64 {
        let epsilon = match self.summation {
            Summation::Plain => T::epsilon().into_f64(),
            Summation::Compensated => COMPENSATED_ERROR * T::epsilon().into_f64().powi(2),
            Summation::Wide => W::epsilon().into_f64(),
        };
        ROUNDING_MARGIN as f64 * epsilon * self.plan.run.max(SHORT_RUN) as f64 / SHORT_RUN as f64
    }

    /// Writes the lower triangle of `totals`, in pairs. `frame` has each column's scale and shift. It does nothing if
    /// `only_if` has an element and that is zero.
    pub fn sum(
        &mut self,
        queue: &Queue,
        frame: MatRef<'_, W>,
        only_if: MatRef<'_, i32>,
        totals: &mut Matrix<W>,
        ready: &Event,
    ) -> Result<Event> {
        match self.plan.computes_wide(self.summation) {
            true => self.sum_in::<W>(queue, frame, only_if, totals, ready),
            false => self.sum_in::<T>(queue, frame, only_if, totals, ready),
        }
    }

    fn sum_in<R: Real>(
        &mut self,
        queue: &Queue,
        frame: MatRef<'_, W>,
        only_if: MatRef<'_, i32>,
        totals: &mut Matrix<W>,
        ready: &Event,
    ) -> Result<Event> {
        let (&Plan { split, groups, threads, .. }, batch) = (&self.plan, self.batch);
        let program = Program::<R, T, W>::new(queue, &self.plan.parameters)?;
        let partials = self.partials.view_mut().as_col();
        let gram = || shared::Gram { batch, frame, only_if, partials: partials.share() };
        let work = |rows: usize| rows as f64 / self.launch_rows * queue.capabilities().launch_work::<W>();
        let whole = work(self.plan.rows);
        let multiplied = match self.plan.kernel {
            Kernel::Cpu(scratch) => {
                let mut scratch = Matrix::<R>::workspace(queue, scratch, groups, &[ready])?;
                let (shares, share_rows) = (split.shares as usize, split.share_rows as usize);
                let window = (self.launch_rows as usize / shares).clamp(1, share_rows).next_multiple_of(self.plan.run);
                (0..share_rows).step_by(window).try_fold(ready.clone(), |ready, from| {
                    let launch = program.gram_on_cpu(split, from, from + window, gram(), &mut scratch);
                    launch.making(work(window * shares)).run_groups(queue, groups, threads, &[&ready])
                })?
            }
            Kernel::Panels => {
                program.gram_in_panels(split, gram()).making(whole).run_groups(queue, groups, threads, &[ready])?
            }
            Kernel::Narrow(_) => {
                let jobs = self.jobs.as_ref().map_or(only_if.without_columns(), Matrix::view);
                program.gram_narrow(split, &jobs, gram()).making(whole).run_groups(queue, groups, threads, &[ready])?
            }
            Kernel::Wide(border_groups) => {
                let bordered = program.gram_of_border(split, gram()).run(queue, border_groups, &[ready])?;
                program.gram_wide(split, gram()).making(whole).run_groups(queue, groups, threads, &[&bordered])?
            }
        };
        // Four neighbouring entries fill a memory transaction, which matters once there are many.
        let (side, group) = (totals.ncols(), queue.group_size());
        let most_lanes = if side <= 24 { group } else { group.div_ceil(4) };
        let lanes = (self.plan.partials_per_entry / 8).next_power_of_two().min(most_lanes);
        let add = program.add_partials(split, lanes as i32, &only_if, &self.partials, totals);
        add.run(queue, side * side.div_ceil(group / lanes), &[&multiplied])
    }
}
