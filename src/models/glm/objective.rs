//! The deviance as a function of the parameters.
//!
//! Without a penalty the parameters are those of the whitened features, so Newton's method does not see the features'
//! units, shifts or correlations, and directions that collinear features leave open have no parameter. With one they
//! are the coefficients in standard units. A multinomial model has a set for each class, but for the first if there is
//! no penalty.

use ndarray::{Array1, Array2, ArrayView1, Axis};

use super::classes::place_blocks;
use super::options::Glm;
use super::pass::{Pass, Summed, Wanted};
use super::survey::{Response, Tally};
use crate::array::{Matrix, Real};
use crate::blas::gemm;
use crate::error::Result;
use crate::kernels::shared::{DEVIANCE_SUM, INFORMATION_SUM, SCORE_SUM};
use crate::models::inference::{Basis, Coordinates, product};
use crate::models::placing::upload;
use crate::runtime::Queue;
use crate::stats::{Reader, Total};

pub(super) struct Objective<'a, W> {
    pub queue: &'a Queue,
    pub options: &'a Glm,
    pub basis: &'a Basis,
    pub coordinates: Coordinates<W>,
    pub response: Response,
    /// How a pass sums the information.
    pub route: Wanted,
    /// The sets of parameters.
    pub columns: usize,
    /// Of all of the rows.
    pub weight: f64,
    /// If it is above 0, a step that moves the predictors by less ends the fit.
    pub looseness: f64,
}

/// Parameters, and what a pass found there.
pub(super) struct Point<W> {
    pub parameters: Array1<f64>,
    pub tally: Tally,
    /// The lower triangle of the information, beside the score.
    pub sums: Option<Total<W>>,
}

impl<W: Real> Objective<'_, W> {
    /// A column for each set, in the [`Basis`].
    pub fn coefficients(&self, parameters: ArrayView1<'_, f64>) -> Array2<f64> {
        let by_set = parameters.to_shape((self.columns, self.basis.side())).expect("each set is whole");
        if self.basis.has_root() { by_set.dot(&self.basis.root()) } else { by_set.into_owned() }.reversed_axes()
    }

    /// The last parameter of a set, for a unit of its predictor.
    pub fn per_level(&self) -> f64 {
        if self.basis.has_root() { self.weight.sqrt() } else { 1.0 }
    }

    /// The parameters of predictors that are these `levels` in every row.
    pub fn flat(&self, levels: &[f64]) -> Array1<f64> {
        let side = self.basis.side();
        Array1::from_shape_fn(side * levels.len(), |at| {
            if at % side == side - 1 { levels[at / side] * self.per_level() } else { 0.0 }
        })
    }

    /// The root mean square of what a `change` does to the predictors; with a penalty, as if the features were
    /// uncorrelated.
    pub fn size_of(&self, change: &Array1<f64>) -> f64 {
        let (side, level) = (self.basis.side(), self.weight / self.per_level().powi(2));
        let squares = change.indexed_iter().map(|(at, it)| it * it * if at % side == side - 1 { level } else { 1.0 });
        (squares.sum::<f64>() / self.weight).sqrt()
    }

    /// With the log link, the targets are scaled, and so the means must be.
    fn shift(&self) -> f64 {
        self.response.target_scale.ln()
    }

    pub fn pass(&self, parameters: ArrayView1<'_, f64>, wanted: Wanted) -> Result<Pass<W>> {
        let (table, level) = match self.response.classes {
            0 => self.basis.predictor(self.queue, &self.coefficients(parameters).column(0).to_vec())?,
            _ => (
                upload(
                    self.queue,
                    parameters.to_shape((self.columns, self.basis.side())).expect("each set is whole").t(),
                )?,
                0.0,
            ),
        };
        let level = level + if wanted == Wanted::Margins { 0.0 } else { self.shift() };
        Ok(Pass { response: self.response, wanted, table, level, coordinates: self.coordinates.share() })
    }

    /// Makes a pass.
    pub fn evaluate<T: Real>(
        &self,
        data: &mut Reader<'_, T>,
        parameters: Array1<f64>,
        has_sums: bool,
    ) -> Result<Point<W>> {
        let (queue, wanted) = (self.queue, if has_sums { self.route } else { Wanted::Deviance });
        let Summed { tally, total } = data.sum(queue, &self.pass(parameters.view(), wanted)?)?;
        let sums = match total {
            Some(total) if self.response.classes > 0 => Some(place_blocks::<T, W>(queue, total)?),
            Some(total) if self.basis.has_root() && wanted != Wanted::Whitened => Some(self.whitened(total)?),
            other => other,
        };
        Ok(Point { parameters, tally, sums })
    }

    fn whitened(&self, Total { mut sums, ready }: Total<W>) -> Result<Total<W>> {
        let (queue, root, side) = (self.queue, self.coordinates.root.view(), self.basis.side());
        let (half, ready) = product(queue, root, sums.view(), &ready)?;
        let (information, score) = sums.view_mut().split_at_col(side)?;
        let ready = gemm(queue, W::ONE, half.view().block(.., ..side)?, root.t(), W::ZERO, information, &[&ready])?;
        crate::ops::copy(queue, half.view().block(.., side..)?, score, &[&ready]).map(|ready| Total { sums, ready })
    }

    /// The model with no features: its level, from `start` unless there is no intercept, and its deviance. These passes
    /// do not read the features.
    pub fn null_model<T: Real>(&self, data: &mut Reader<'_, T>, start: f64) -> Result<(f64, f64)> {
        /// A step of this size leaves an error of its square in the deviance.
        const SETTLED: f64 = 1e-7;

        let mut at = |level: f64| {
            let (table, coordinates) = (Matrix::empty(self.queue)?, self.coordinates.share());
            let pass = Pass {
                response: self.response,
                wanted: Wanted::Deviance,
                table,
                level: level + self.shift(),
                coordinates,
            };
            data.sum(self.queue, &pass).map(|summed| summed.tally)
        };
        let (mut level, is_unitless) =
            (if self.options.intercept { start } else { 0.0 }, self.response.link.is_unitless());
        let (mut tally, mut reach) = (at(level)?, if is_unitless { 4.0 } else { f64::INFINITY });
        for _ in 0..if self.options.intercept { 200 } else { 0 } {
            // Where the means overflow, they are too large.
            let newton =
                if tally[DEVIANCE_SUM].is_finite() { tally[SCORE_SUM] / tally[INFORMATION_SUM] } else { -reach };
            let step = newton.clamp(-reach, reach);
            if !step.is_finite()
                || step.abs()
                    <= SETTLED.max(8.0 * W::epsilon().into_f64()) * if is_unitless { 1.0 } else { level.abs() }
            {
                break;
            }
            // Far above the optimum of an exponential, each Newton step is 1 at most.
            let step = if is_unitless && step.abs() > 0.9 { reach.copysign(step) } else { step };
            match at(level + step)? {
                next if next[DEVIANCE_SUM] <= tally[DEVIANCE_SUM] => {
                    (level, tally, reach) = (level + step, next, 2.0 * step.abs())
                }
                _ => reach = step.abs() / 4.0,
            }
        }
        Ok((level, tally[DEVIANCE_SUM]))
    }
}

impl<W: Real> Point<W> {
    pub fn sums(&self) -> &Total<W> {
        self.sums.as_ref().expect("a point that is stepped from has them")
    }

    /// Waits.
    pub fn score(&self, queue: &Queue) -> Result<Array1<f64>> {
        let (Total { sums, ready }, count) = (self.sums(), self.parameters.len());
        Ok(crate::models::placing::download(queue, sums.view().block(.., count..=count)?, ready)?.remove_axis(Axis(1)))
    }
}
