//! A solution on the device.

use std::borrow::Cow;

use super::equations::Equations;
use super::factor::Factor;
use super::report::{Records, Report, Solved, Standing};
use crate::array::{Matrix, Real};
use crate::error::Result;
use crate::kernels::regression::Program;
use crate::runtime::{Event, Queue};

pub(super) struct Solution<'a, W> {
    pub equations: &'a Equations<'a, W>,
    pub factor: Factor<W>,
    /// As cl_kernels/models/regression/columns.h describes them.
    pub slopes: Matrix<W>,
    pub report: Report<W>,
    pub ready: Event,
}

impl<'a, W: Real> Solution<'a, W> {
    /// The one-pass solution. The host does not wait.
    pub fn new(queue: &Queue, equations: &'a Equations<'a, W>, factor: Factor<W>) -> Result<Self> {
        let (features, targets, ready) = (equations.features(), equations.targets(), factor.ready.clone());
        let mut slopes = Matrix::workspace(queue, 2 * (features + 1), targets, &[&ready])?;
        let mut report = Report::new(queue, equations, &ready)?;
        let [mut progress, _] = report.records()?;
        let (sides, z) = (factor.whitened(features..features + targets)?, factor.solved.view().block(.., features..)?);
        let step = Program::new(queue, &[])?;
        let step =
            step.take_step(true, equations.centred, equations.columns(), &sides, &z, &z, &mut slopes, &mut progress);
        let ready = step.run(queue, targets, &[&ready])?;
        Ok(Self { equations, factor, slopes, report, ready })
    }

    /// Corrects it by the solution for `sides`, which is what its `gradient` leaves unexplained.
    pub fn correct(&mut self, queue: &Queue, gradient: &Matrix<W>, sides: &Matrix<W>, ready: &Event) -> Result<()> {
        let (Self { equations, factor, slopes, report, .. }, targets) = (&mut *self, sides.ncols());
        let [mut progress, _] = report.records()?;
        let (both, solved) = factor.solve(queue, sides, ready)?;
        let (whitened, z) = both.view().split_at_col(targets)?;
        self.ready = Program::new(queue, &[])?
            .take_step(false, equations.centred, equations.columns(), &whitened, &z, gradient, slopes, &mut progress)
            .run(queue, targets, &[&solved])?;
        Ok(())
    }

    /// Waits for `ready`, and gives each target's records.
    pub fn read(&mut self, queue: &Queue, is_refined: bool, ready: &Event) -> Result<Records<'_, W>> {
        let Self { equations, factor, slopes, report, .. } = self;
        // Only a diagnosis shows whether any of a Cholesky factor's features is constant, and few are.
        let expected = Standing { rank: factor.rank.unwrap_or(equations.features()), is_refined };
        report.read(queue, Solved { equations, factor, slopes: slopes.view() }, expected, ready)
    }

    /// Waits, and gives the size of the last step relative to the solution, for the worst target.
    pub fn last_step(&mut self, queue: &Queue) -> Result<f64> {
        Ok(worst(self.read(queue, true, &self.ready.clone())?.progress.iter().map(|it| it.last_step)))
    }

    /// As [`Report::figures`].
    pub fn figures(&self, queue: &Queue, standing: Standing) -> Result<Cow<'_, [W]>> {
        let Self { equations, factor, slopes, report, ready } = self;
        report.figures(queue, Solved { equations, factor, slopes: slopes.view() }, standing, ready)
    }
}

/// The largest of some errors, counting NaN as infinite.
pub(super) fn worst<W: Real>(errors: impl Iterator<Item = W>) -> f64 {
    errors.fold(0.0, |worst, error| if error.is_nan() { f64::INFINITY } else { error.into_f64().max(worst) })
}
