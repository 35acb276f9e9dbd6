//! The standard errors of an unpenalised fit.

use ndarray::{Array2, s};

use super::classes::ClusteredClasses;
use super::newton::Terms;
use super::objective::{Objective, Point};
use super::pass::Wanted;
use super::record::Inference;
use crate::array::{Matrix, Real, Uplo};
use crate::blas::{Diag, trsm};
use crate::error::Result;
use crate::models::inference::{Basis, Covariance, Plan, Robust, Spread, congruent, of_clusters, product};
use crate::models::placing::{download, upload};
use crate::runtime::Event;
use crate::stats::{Reader, Total};

/// What the errors depend on besides the fit.
pub(super) struct Asked {
    pub kind: Covariance,
    /// In the units of a pass.
    pub dispersion: f64,
    /// The rows over the residual degrees of freedom.
    pub inflation: f64,
    pub condition: f64,
}

impl<W: Real> Objective<'_, W> {
    /// `at` has the expected information, at or next to the final `parameters`.
    pub fn infer<T: Real>(
        &self,
        data: &mut Reader<'_, T>,
        at: &Point<W>,
        parameters: &ndarray::Array1<f64>,
        asked: Asked,
    ) -> Result<Inference> {
        let (queue, count, side, Asked { kind, dispersion, condition, inflation }) =
            (self.queue, parameters.len(), self.basis.side(), asked);
        let correction = if kind == Covariance::Hc1 { inflation } else { 1.0 };
        let factored = self.factor::<T>(at, &Terms::none(count))?;
        let solved = |sides: Array2<f64>| {
            let (mut sides, factor) = (upload::<W>(queue, sides.view())?, factored.system.view().block(.., ..count)?);
            trsm(queue, Uplo::Lower, Diag::NonUnit, W::ONE, factor, &mut sides, &[&factored.ready])?
                .wait()
                .map(|()| sides)
        };
        let mut roots = Array2::zeros((count, count));
        (0..self.columns).for_each(|k| {
            roots.slice_mut(s![k * side..(k + 1) * side, k * side..(k + 1) * side]).assign(&self.basis.root())
        });
        // Its square is the inverse of the information, for the coefficients.
        let root: Matrix<W> = solved(roots)?;
        let (basis, has_level) =
            (Basis { scales: self.basis.scales.clone(), root: Vec::new() }, self.options.intercept);

        let (entries, clusters) = match (kind, self.response.classes) {
            (Covariance::Classical, _) => {
                let (inverse, ready) = product(queue, root.t(), root.view(), &Event::default())?;
                (download(queue, inverse.view(), &ready)? * dispersion, Vec::new())
            }
            (_, 0) => {
                let root = download(queue, root.t(), &Event::default())?.iter().copied().collect();
                let (basis, leverage_rounding) = (Basis { root, ..basis }, (64.0 * T::epsilon().into_f64()).max(1e-8));
                let plan = Plan { kind, basis: &basis, condition, leverage_rounding, correction, unit: 1.0, has_level };
                let errors = vec![plan.run(queue, data, self.pass(parameters.view(), Wanted::Deviance)?)?];
                return Ok(Inference { basis: Basis { root: Vec::new(), ..basis }, errors });
            }
            (Covariance::Clustered, _) => {
                let sums = data.sum(queue, &ClusteredClasses(self.pass(parameters.view(), Wanted::Meat)?))?;
                of_clusters::<T, W>(queue, &[solved(Array2::eye(count))?, root], &sums)?
            }
            _ => {
                let meat: Total<W> =
                    data.sum(queue, &self.pass(parameters.view(), Wanted::Meat)?)?.total.expect("it was wanted");
                let whitened = congruent(queue, solved(Array2::eye(count))?.view(), meat)?;
                (congruent(queue, root.t(), whitened)?.to_host(queue)? * correction, Vec::new())
            }
        };
        let of_set = |k: usize| {
            let spread =
                Spread::new(entries.slice(s![k * side..(k + 1) * side, k * side..(k + 1) * side]).to_owned(), 1.0);
            Robust::new::<W>(queue, (kind, clusters.clone()), spread, &basis, has_level)
        };
        Ok(Inference { errors: (0..self.columns).map(of_set).collect::<Result<_>>()?, basis })
    }
}
