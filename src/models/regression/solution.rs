//! A solution on the device.

use super::equations::Equations;
use super::factor::Factor;
use crate::array::{MatRef, Matrix, Real};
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
        let (slopes, progress) = (matrix(2 * (features + 1))?, matrix(Progress::<W>::LEN)?);
        let (sides, z, of_targets) = (factor.whitened.share(), factor.solved.share(), || features..features + targets);
        let mut solution = Self { equations, factor, slopes, progress, ready };
        solution.step(queue, sides.view().block(.., of_targets())?, z.view().block(.., of_targets())?, None)?;
        Ok(solution)
    }

    /// Moves by `z`, the solution for right-hand sides that R takes to `whitened`. Only the first step has no
    /// `gradient`.
    pub fn step(
        &mut self,
        queue: &Queue,
        whitened: MatRef<'_, W>,
        z: MatRef<'_, W>,
        gradient: Option<MatRef<'_, W>>,
    ) -> Result<()> {
        let (Self { equations, slopes, progress, ready, .. }, is_first) = (self, gradient.is_none());
        let (centred, columns, gradient) = (equations.centred, equations.columns(), gradient.unwrap_or(z));
        *ready = Program::new(queue, &[])?
            .take_step(is_first, centred, columns, &whitened, &z, &gradient, slopes, progress)
            .run(queue, z.ncols(), &[ready])?;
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
