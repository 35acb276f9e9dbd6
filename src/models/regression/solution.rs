//! A solution on the device.

use super::equations::Equations;
use super::factor::Factor;
use crate::array::{Matrix, Real};
use crate::error::Result;
use crate::kernels::Record;
use crate::kernels::regression::Program;
use crate::kernels::shared::Progress;
use crate::runtime::{Event, Queue};

pub(super) struct Solution<'a, W> {
    pub equations: &'a Equations<'a, W>,
    pub factor: Factor<W>,
    /// As cl_kernels/models/regression/columns.h describes them.
    pub slopes: Matrix<W>,
    /// A `Progress` for each target.
    pub progress: Matrix<W>,
    pub ready: Event,
}

impl<'a, W: Real> Solution<'a, W> {
    /// The one-pass solution. The host does not wait.
    pub fn new(queue: &Queue, equations: &'a Equations<'a, W>, factor: Factor<W>) -> Result<Self> {
        let (features, targets, ready) = (equations.features(), equations.targets(), factor.ready.clone());
        let matrix = |rows| Matrix::<W>::workspace(queue, rows, targets, &[&ready]);
        let (mut slopes, mut progress) = (matrix(2 * (features + 1))?, matrix(Progress::<W>::LEN)?);
        let (sides, z) = (factor.whitened(features..features + targets)?, factor.solved.view().block(.., features..)?);
        let step = Program::new(queue, &[])?;
        let step =
            step.take_step(true, equations.centred, equations.columns(), &sides, &z, &z, &mut slopes, &mut progress);
        let ready = step.run(queue, targets, &[&ready])?;
        Ok(Self { equations, factor, slopes, progress, ready })
    }

    /// Corrects it by the solution for `sides`, which is what its `gradient` leaves unexplained.
    pub fn correct(&mut self, queue: &Queue, gradient: &Matrix<W>, sides: &Matrix<W>, ready: &Event) -> Result<()> {
        let (Self { equations, factor, slopes, progress, .. }, targets) = (&mut *self, sides.ncols());
        let (both, solved) = factor.solve(queue, sides, ready)?;
        let (whitened, z) = both.view().split_at_col(targets)?;
        self.ready = Program::new(queue, &[])?
            .take_step(false, equations.centred, equations.columns(), &whitened, &z, gradient, slopes, progress)
            .run(queue, targets, &[&solved])?;
        Ok(())
    }

    /// Waits, and gives the size of the last step relative to the solution, for the worst target.
    pub fn last_step(&self, queue: &Queue) -> Result<f64> {
        let progress = Progress::in_columns(self.progress.to_ndarray(queue, &[&self.ready])?.view());
        Ok(worst(progress.iter().map(|it| it.last_step)))
    }
}

/// The largest of some errors, counting NaN as infinite.
pub(super) fn worst<W: Real>(errors: impl Iterator<Item = W>) -> f64 {
    errors.fold(0.0, |worst, error| if error.is_nan() { f64::INFINITY } else { error.into_f64().max(worst) })
}
