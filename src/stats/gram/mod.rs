//! Summing the products of a slab's columns: choosing the variant and its geometry, and launching it.

mod cpu;
mod narrow;
mod staged;
mod wide;

use super::Rows;

use crate::array::{MatRef, Matrix, Real, Vector};
use crate::error::Result;
use crate::runtime::{Event, Launch, Queue, Variant, programs};

/// The floor under a sum's error, in units of ε, for runs of up to `SHORT_RUN` rows. Like terms round alike, so error
/// grows in proportion to a longer run: by about ε for every 70 rows, which this covers twice over.
const ROUNDING_MARGIN: f64 = 8.0;
const SHORT_RUN: usize = 256;
/// The runs added to one partial sum. More rows than that allows make another slab.
const RUNS_PER_PARTIAL: usize = 256;
/// Bounds the workspace for the weights' roots.
const MAX_WEIGHTED_ROWS: usize = 4 << 20;

/// The type that runs of rows are summed in, before they join the wide totals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) enum Runs {
    /// The data's type. For f32 that is faster on most devices, and accurate enough for well-conditioned data.
    Native,
    /// The wide type.
    Wide,
}

#[allow(clippy::large_enum_variant, reason = "there is one at a time, on the stack")]
enum Plan {
    Narrow(narrow::Plan),
    Wide(wide::Sharing),
}

/// One round of summing. With `again`, it happens only if `flags` says that the frame has changed.
#[derive(Clone, Copy)]
pub(super) struct Round<'a, W> {
    pub again: bool,
    pub frame: &'a Matrix<W>,
    pub flags: &'a Vector<i32>,
}

/// The Gram matrix of `[x | y | 1]`, for data of type `T` and totals of type `W`.
pub(super) struct Gram<'a, T, W> {
    pub x: MatRef<'a, T>,
    pub y: MatRef<'a, T>,
    /// The roots of the weights; empty without any.
    pub roots: Vector<W>,
    runs: Runs,
    plan: Plan,
    /// The rows in the longest run.
    run: usize,
}

impl<'a, T: Real, W: Real> Gram<'a, T, W> {
    /// Plans for as many of the leading rows as one slab takes, and for work that comes after `ready`.
    pub fn plan(queue: &Queue, variant: Variant, runs: Runs, rows: Rows<'a, T>, ready: &Event) -> Result<Self> {
        let Rows { x, y, weights } = rows;
        let run_bytes = if runs == Runs::Native { size_of::<T>() } else { size_of::<W>() };
        let suits_matrix_units = run_bytes == size_of::<f64>() && weights.is_none();
        let variant = if variant == Variant::NvidiaMma && !suits_matrix_units { Variant::PortableGpu } else { variant };
        let (run, plan, rows) = if variant == Variant::NvidiaMma && wide::suits(x, y.ncols()) {
            let (sharing, rows) = wide::Sharing::new(queue.profile().compute_units, x.nrows(), x.ncols());
            (wide::RUN.min(rows), Plan::Wide(sharing), rows)
        } else {
            let allowed = x.block(..weights.map_or(x.nrows(), |_| x.nrows().min(MAX_WEIGHTED_ROWS)), ..)?;
            let (plan, rows) = narrow::Plan::new(queue, variant, allowed, x.ncols() + y.ncols() + 1, run_bytes)?;
            (plan.longest_run(), Plan::Narrow(plan), rows)
        };
        let roots = Vector::workspace(queue, if weights.is_some() { rows } else { 0 }, &[ready])?;
        Ok(Self { x: x.block(..rows, ..)?, y: y.block(..rows, ..)?, roots, runs, plan, run })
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
        let longest_run = self.run.max(SHORT_RUN);
        W::from_f64(ROUNDING_MARGIN * epsilon * longest_run as f64 / SHORT_RUN as f64)
    }

    /// Each column's measured relative error, for runs in the data's type; nothing for wide ones.
    pub fn measure_drift(&self, queue: &Queue, frame: &Matrix<W>, ready: &Event) -> Result<(Vector<W>, Event)> {
        let count = if self.runs == Runs::Native { frame.nrows() } else { 0 };
        let mut drift = Vector::workspace(queue, count, &[ready])?;
        let measure = self.pass_to(self.kernel(queue, "measure_drift")?.index(self.run)).read(frame);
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

    /// Writes the lower triangle of `totals`, in pairs.
    pub fn sum(&self, queue: &Queue, round: Round<'_, W>, totals: &mut Matrix<W>, ready: &Event) -> Result<Event> {
        match &self.plan {
            Plan::Narrow(plan) => plan.sum(queue, self, round, totals, ready),
            Plan::Wide(sharing) => sharing.sum(queue, self, round, totals, ready),
        }
    }
}
