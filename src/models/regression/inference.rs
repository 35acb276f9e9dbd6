//! A final solution in the data's units, with its standard errors.

use serde::{Deserialize, Serialize};

use super::candidate::Candidate;
use super::kinds::Rung;
use super::report::{Figures, Standing};
use crate::array::Real;
use crate::error::Result;
use crate::kernels::shared::{FeatureFigures, TargetFigures};
use crate::models::inference::{Basis, Robust};
use crate::models::placing::Scale;
use crate::runtime::Queue;

#[derive(Clone, Debug)]
pub(super) struct Inference {
    pub targets: Vec<Target>,
    /// A point near the features' means. Predicting from it keeps digits that the intercept loses.
    pub centre: Vec<f64>,
    pub residual_df: f64,
    /// For each rank that is missing, the features that depend on each other.
    pub dependencies: Vec<Vec<usize>>,
    pub is_intercept_estimable: bool,
    /// None for a model that was edited, or saved without one.
    pub design: Option<Design>,
    /// For each target, unless the errors are classical.
    pub sandwiched: Vec<Sandwiched>,
}

/// The fit in standard units. It is saved as it is.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Design {
    pub basis: Basis,
    /// Each one's units, and its slopes in those.
    pub targets: Vec<(Scale, Vec<f64>)>,
    pub inflation: Vec<f64>,
    pub weight: f64,
    pub is_weighted: bool,
}

impl Design {
    /// Target k's units in a standard one.
    pub fn unit(&self, k: usize) -> f64 {
        Some(1.0 / self.targets[k].0.slope()).filter(|unit| unit.is_finite()).unwrap_or(1.0)
    }

    /// `root` is the features' own, by columns, or empty.
    fn new<W: Real>(
        of_targets: &[TargetFigures<W>],
        of_features: &[FeatureFigures<W>],
        root: &[W],
        centred: bool,
    ) -> Self {
        let (features, weight) = (of_features.len() / of_targets.len(), of_targets[0].weight.into_f64());
        let mut whole = vec![0.0; if root.is_empty() { 0 } else { (features + 1).pow(2) }];
        for (to, from) in whole.chunks_mut(features + 1).zip(root.chunks(features)) {
            to.iter_mut().zip(from).for_each(|(to, from)| *to = from.into_f64());
        }
        if let Some(corner) = whole.last_mut().filter(|_| centred) {
            *corner = weight.sqrt().recip();
        }
        let slopes =
            of_features.chunks(features).map(|own| own.iter().map(|it| it.standard_slope.into_f64()).collect());
        Self {
            basis: Basis { scales: of_features[..features].iter().map(|it| it.placing.into()).collect(), root: whole },
            targets: of_targets.iter().map(|it| it.placing.into()).zip(slopes).collect(),
            inflation: of_features[..features].iter().map(|it| it.inflation.into_f64()).collect(),
            weight,
            is_weighted: of_targets[0].is_weighted != W::ZERO,
        }
    }
}

/// One target's robust covariance. It is saved as it is.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Sandwiched {
    pub robust: Robust,
    pub f_statistic: f64,
}

#[derive(Clone, Debug)]
pub(super) struct Target {
    pub coefficients: Vec<f64>,
    pub std_errors: Vec<f64>,
    pub intercept: f64,
    pub intercept_std_error: f64,
    /// The prediction at the centre.
    pub offset: f64,
    /// 1 − R².
    pub unexplained: f64,
    pub residual_sd: f64,
    /// Whether the residuals are no more than rounding.
    pub is_exact: bool,
}

impl Target {
    /// For coefficients that least squares did not choose freely.
    pub fn without_errors(coefficients: Vec<f64>, intercept: f64, offset: f64) -> Self {
        Self {
            std_errors: vec![f64::NAN; coefficients.len()],
            coefficients,
            intercept,
            intercept_std_error: f64::NAN,
            offset,
            unexplained: f64::NAN,
            residual_sd: f64::NAN,
            is_exact: false,
        }
    }
}

impl Inference {
    /// Waits for the figures of a `fit`, rounded as data of type `T` is. Also gives the coefficients' relative error
    /// from underflow.
    pub fn classical<T: Real, W: Real>(queue: &Queue, fit: &Candidate<'_, W>) -> Result<(Self, f64)> {
        let standing = Standing { rank: fit.diagnostics.rank, is_refined: fit.rung >= Rung::Refined };
        let (values, equations) = (fit.solution.figures(queue, standing)?, fit.solution.equations);
        let Figures { of_targets, of_features, root } = Figures::within(&values, equations);
        let (features, centred) = (equations.features(), equations.centred);

        let rounded = |value: W| T::from_f64(value.into_f64()).into_f64();
        let target = |(own, of_features): (&TargetFigures<W>, &[FeatureFigures<W>])| Target {
            coefficients: of_features.iter().map(|it| rounded(it.coefficient)).collect(),
            std_errors: of_features.iter().map(|it| it.std_error.into_f64()).collect(),
            intercept: rounded(own.intercept),
            intercept_std_error: own.intercept_std_error.into_f64(),
            offset: rounded(own.offset),
            unexplained: own.unexplained.into_f64(),
            residual_sd: own.residual_sd.into_f64(),
            is_exact: own.is_exact != W::ZERO,
        };
        let constants = || (0..features).filter(|&j| of_features[j].varies == W::ZERO);
        let has_constant = fit.null_space.holds_constant || constants().any(|j| of_features[j].centre != W::ZERO);
        let inference = Self {
            targets: of_targets.iter().zip(of_features.chunks(features)).map(target).collect(),
            centre: of_features[..features].iter().map(|it| rounded(it.centre)).collect(),
            residual_df: of_targets[0].residual_df.into_f64(),
            dependencies: match &fit.null_space.dependencies[..] {
                [] => constants().map(|feature| vec![feature]).collect(),
                found => found.to_vec(),
            },
            is_intercept_estimable: !(centred && has_constant),
            design: Some(Design::new(of_targets, of_features, root, centred)),
            sandwiched: Vec::new(),
        };
        Ok((inference, of_features.chunks(features).map(underflow_error::<T, W>).fold(0.0, f64::max)))
    }
}

/// The relative error of one target's coefficients from being too small for `T`.
fn underflow_error<T: Real, W: Real>(figures: &[FeatureFigures<W>]) -> f64 {
    // A device may flush f32's subnormal numbers to zero.
    let spacing = if size_of::<W>() == size_of::<f64>() { T::epsilon().into_f64() } else { 1.0 };
    let largest = figures.iter().map(|it| it.coefficient.abs().into_f64()).fold(0.0, f64::max);
    match figures.iter().filter(|it| it.has_slope != W::ZERO).count() {
        0 => 0.0,
        count => T::min_positive_value().into_f64() / largest * spacing * (count as f64).sqrt(),
    }
}
