//! The scores of least squares, and the robust errors that follow from them.

use super::inference::{Design, Sandwiched};
use super::kinds::Rung;
use super::model::LinearModel;
use crate::array::{MatMut, MatRef, Matrix, Real};
use crate::error::Result;
use crate::kernels::inference::Program;
use crate::kernels::shared::{Line, PREDICTED_ROWS};
use crate::models::inference::{Covariance, Plan, Scores};
use crate::runtime::{Event, Queue};
use crate::stats::{Reader, Rows};
use crate::team::{Packed, Portable};

/// One target's weighted residuals.
pub(super) struct Residuals<W> {
    target: usize,
    table: Matrix<W>,
    /// The fields of a `Line`.
    line: [f64; 5],
}

impl<W: Real> Residuals<W> {
    /// In the target's standard units, times `scale`.
    pub fn new(queue: &Queue, design: &Design, target: usize, scale: f64) -> Result<Self> {
        let (own, slopes) = &design.targets[target];
        let (table, constant) = design.basis.predictor(queue, slopes)?;
        Ok(Self { target, table, line: [own.factor, own.centre, own.gain, constant + own.tail * own.gain, scale] })
    }

    fn for_kernel(&self) -> Line<W> {
        let [factor, centre, gain, level, scale] = self.line.map(W::from_f64);
        Line { factor, centre, gain, level, scale }
    }
}

impl<T: Real, W: Real> Scores<T, W> for Residuals<W> {
    const NAMES: [&'static str; 2] = ["squared residuals", "residuals by cluster"];

    fn table(&self) -> MatRef<'_, W> {
        self.table.view()
    }

    fn line(&self) -> Option<(usize, Line<W>)> {
        Some((self.target, self.for_kernel()))
    }

    fn find(
        &self,
        queue: &Queue,
        rows: Rows<'_, T>,
        (mut multipliers, mut squares): (MatMut<'_, W>, MatMut<'_, T>),
        ready: &Event,
    ) -> Result<Event> {
        let batch = Rows { y: rows.y.block(.., self.target..=self.target)?, ..rows }.for_kernel()?;
        Program::<W, T>::new(queue, &[])?
            .find_multipliers(self.for_kernel(), batch, &self.table, &mut multipliers, &mut squares)
            .run(queue, rows.len().div_ceil(PREDICTED_ROWS), &[ready])
    }
}

impl<W: Real> Portable for Residuals<W> {
    type Parcel = (usize, Packed, [f64; 5]);

    fn pack(&self, queue: &Queue) -> Result<Self::Parcel> {
        Ok((self.target, Packed::new(queue, &self.table, &Event::default())?, self.line))
    }

    fn unpack(queue: &Queue, (target, table, line): Self::Parcel) -> Result<Self> {
        Ok(Self { target, table: table.matrix(queue)?, line })
    }
}

impl<T: Real> LinearModel<T> {
    /// How far from 1 a leverage of 1 may be found.
    pub(super) fn leverage_rounding<W: Real>(&self) -> f64 {
        let epsilon = if self.rung() == Rung::OnePassF32 { f32::EPSILON.into() } else { W::epsilon().into_f64() };
        let condition = self.condition().max(1.0).powi(if self.rung() == Rung::SecondGram { 1 } else { 2 });
        (64.0 * epsilon * condition).clamp(1e-10, 1e-3)
    }

    /// Replaces the classical errors, by a pass for each target. Clustered ones count that many `absorbed` parameters,
    /// the intercept among them.
    pub(super) fn add_errors<W: Real>(
        &mut self,
        queue: &Queue,
        data: &mut Reader<'_, T>,
        kind: Covariance,
        absorbed: Option<usize>,
    ) -> Result<()> {
        let design = self.inference.design.as_ref().expect("a new fit has one");
        let (rows, rank, df) = (self.rows() as f64, self.rank(), self.residual_df());
        let parameters = (rank + absorbed.unwrap_or(self.has_intercept().into())) as f64;
        let correction = match kind {
            _ if df <= 0.0 => f64::NAN,
            Covariance::Hc1 => rows / df,
            Covariance::Clustered => (rows - 1.0) / (rows - parameters),
            _ => 1.0,
        };
        let (has_level, mut all) = (self.has_intercept() && absorbed.is_none(), Vec::new());
        for (k, (own, slopes)) in design.targets.iter().enumerate() {
            let typical = self.inference.targets[k].residual_sd * own.slope() * (design.weight / rows).sqrt();
            let typical = if typical.is_normal() { typical } else { 1.0 };
            let plan = Plan {
                kind,
                basis: &design.basis,
                condition: self.condition(),
                leverage_rounding: self.leverage_rounding::<W>(),
                correction: correction * typical * typical,
                unit: design.unit(k),
                has_level,
            };
            let robust = plan.run(queue, data, Residuals::<W>::new(queue, design, k, 1.0 / typical)?)?;
            let f_statistic = match robust.df(f64::INFINITY) >= rank as f64 {
                true => robust.spread.f_statistic::<W>(queue, &design.basis, slopes, rank)?,
                false => f64::NAN,
            };
            all.push(Sandwiched { robust, f_statistic });
        }
        for (target, Sandwiched { robust, .. }) in self.inference.targets.iter_mut().zip(&all) {
            let (of_features, of_intercept) = robust.spread.std_errors(&design.basis);
            (target.std_errors, target.intercept_std_error) =
                (of_features, if has_level { of_intercept } else { f64::NAN });
        }
        self.inference.sandwiched = all;
        Ok(())
    }
}
