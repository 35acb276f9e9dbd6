//! A fitted linear model.

use std::path::Path;

use ndarray::{Array1, Array2, ArrayView1, ArrayView2};
use serde::{Deserialize, Serialize};

use super::ridge_path::PathRecord;
use super::{Estimate, RidgePath, Rung, Solver};
use crate::array::Real;
use crate::error::{CallSite, Error, Result};
use crate::storage::{Contents, Format};

const FORMAT: Format = Format { letter: b'M', name: "models", version: 1 };

/// Everything about a model, as it is saved. A change here or in a type within needs a new version of the format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Record {
    pub targets: Vec<TargetRecord>,
    /// A point near the features' means. Predicting from it keeps digits that the intercept loses.
    pub centre: Vec<f64>,
    pub has_intercept: bool,
    pub rows: usize,
    pub residual_df: f64,
    pub solver: Solver,
    pub rank: usize,
    pub is_rank_in_doubt: bool,
    pub dependencies: Vec<Vec<usize>>,
    pub condition: f64,
    pub rung: Rung,
    pub digits: f64,
    pub alpha: Option<f64>,
    pub path: Option<PathRecord>,
    /// Of the features, and of the targets.
    pub names: Option<(Vec<String>, Vec<String>)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct TargetRecord {
    pub coefficients: Vec<f64>,
    pub std_errors: Vec<f64>,
    pub intercept: f64,
    pub intercept_std_error: f64,
    /// The prediction at the centre.
    pub offset: f64,
    /// 1 − R².
    pub unexplained: f64,
    pub residual_sd: f64,
}

impl Contents for Record {
    fn is_consistent(&self) -> bool {
        let shape = (self.centre.len(), self.targets.len());
        shape.0.min(shape.1) > 0
            && self
                .targets
                .iter()
                .all(|target| target.coefficients.len() == shape.0 && target.std_errors.len() == shape.0)
            && self.names.as_ref().is_none_or(|(features, targets)| (features.len(), targets.len()) == shape)
            && self.path.as_ref().is_none_or(|path| path.has_shape(shape))
            && self.dependencies.iter().flatten().all(|&feature| feature < shape.0)
    }
}

/// The result of a [`LinearRegression`](super::LinearRegression). It lives on the host, so any queue can apply it.
///
/// ```
/// use clflow::{LinearRegression, Queue, ndarray::array};
///
/// let queue = Queue::new()?;
/// let (x, y) = (array![1.0_f32, 2.0, 3.0, 4.0], array![3.1, 4.9, 6.9, 9.1]);
/// let model = LinearRegression::new().fit(&queue, &x, &y)?;
/// assert!((model.predict(&queue, &array![10.0])?[(0, 0)] - 21.0).abs() < 1e-4);
/// assert!(model.coefficient_estimates()[(0, 0)].p_value() < 0.001);
/// # Ok::<(), clflow::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct LinearModel<T> {
    pub(super) record: Record,
    pub(super) coefficients: Array2<T>,
    pub(super) intercepts: Array1<T>,
}

impl<T: Real> LinearModel<T> {
    fn new(record: Record) -> Self {
        let shape = (record.centre.len(), record.targets.len());
        let coefficients = Array2::from_shape_fn(shape, |(j, k)| T::from_f64(record.targets[k].coefficients[j]));
        let intercepts = record.targets.iter().map(|target| T::from_f64(target.intercept)).collect();
        Self { record, coefficients, intercepts }
    }

    /// Fails if the solution is too large for `T`.
    pub(super) fn checked(record: Record, at: CallSite) -> Result<Self> {
        let model = Self::new(record);
        if model.coefficients.iter().chain(&model.intercepts).all(|value| value.is_finite()) {
            return Ok(model);
        }
        let message =
            format!("a coefficient is too large for {}; rescale the features or targets", std::any::type_name::<T>());
        Err(Error::NonFinite { message, at })
    }

    /// A row for each feature and a column for each target.
    pub fn coefficients(&self) -> ArrayView2<'_, T> {
        self.coefficients.view()
    }

    /// One for each target; zeros if none was fitted.
    pub fn intercepts(&self) -> ArrayView1<'_, T> {
        self.intercepts.view()
    }

    /// Whether an intercept was fitted.
    pub fn has_intercept(&self) -> bool {
        self.record.has_intercept
    }

    /// The coefficients with their standard errors, tests and intervals.
    pub fn coefficient_estimates(&self) -> Array2<Estimate> {
        let estimate = |(j, k): (usize, usize)| {
            self.estimate(self.record.targets[k].coefficients[j], self.record.targets[k].std_errors[j])
        };
        Array2::from_shape_fn(self.coefficients.dim(), estimate)
    }

    /// The intercepts with their standard errors, tests and intervals.
    pub fn intercept_estimates(&self) -> Array1<Estimate> {
        self.for_each_target(|target| self.estimate(target.intercept, target.intercept_std_error))
    }

    /// A penalised coefficient is biased, so it has no standard error in the usual sense.
    fn estimate(&self, value: f64, std_error: f64) -> Estimate {
        let is_penalised = self.record.alpha.is_some_and(|alpha| alpha > 0.0);
        Estimate::new(value, if is_penalised { f64::NAN } else { std_error }, self.record.residual_df)
    }

    fn for_each_target<U>(&self, figure: impl Fn(&TargetRecord) -> U) -> Array1<U> {
        self.record.targets.iter().map(figure).collect()
    }

    /// R² on the training data, for each target; NaN for a constant one. Without an intercept it is the uncentred R²,
    /// as in R.
    pub fn r_squared(&self) -> Array1<f64> {
        self.for_each_target(|target| 1.0 - target.unexplained)
    }

    /// R² adjusted for the degrees of freedom; NaN if none are left.
    pub fn adjusted_r_squared(&self) -> Array1<f64> {
        let Record { rows, has_intercept, residual_df, .. } = self.record;
        let inflation =
            if residual_df > 0.0 { (rows as f64 - f64::from(has_intercept)) / residual_df } else { f64::NAN };
        self.for_each_target(|target| 1.0 - target.unexplained * inflation)
    }

    /// The residual standard deviation, at a weight of 1, for each target; NaN if no degrees of freedom are left.
    pub fn residual_sd(&self) -> Array1<f64> {
        self.for_each_target(|target| target.residual_sd)
    }

    /// The rows less the rank and the intercept. A ridge fit counts its effective number of parameters instead of the
    /// rank.
    pub fn residual_df(&self) -> f64 {
        self.record.residual_df
    }

    /// The rows fitted, not counting those of weight zero.
    pub fn rows(&self) -> usize {
        self.record.rows
    }

    /// The solver that ran: [`Solver::Cholesky`] or [`Solver::Spectral`].
    pub fn solver(&self) -> Solver {
        self.record.solver
    }

    /// The number of independent features, not counting the intercept.
    pub fn rank(&self) -> usize {
        self.record.rank
    }

    /// Whether a direction was dropped that may be real, with no second pass to settle it. The true rank may then be
    /// higher.
    pub fn is_rank_in_doubt(&self) -> bool {
        self.record.is_rank_in_doubt
    }

    /// For each rank that is missing, the features that depend on each other. A constant feature stands alone.
    pub fn dependencies(&self) -> &[Vec<usize>] {
        &self.record.dependencies
    }

    /// An estimate, from below, of κ₂ of the features over the directions kept, after centring them (with an intercept)
    /// and scaling them to unit length. NaN if the rank is 0.
    pub fn condition(&self) -> f64 {
        self.record.condition
    }

    /// The rung of the precision ladder that the fit reached.
    pub fn rung(&self) -> Rung {
        self.record.rung
    }

    /// A cautious estimate of how many decimal digits of the coefficients, in norm and for the worst target, agree with
    /// the exact solution of the data as stored, at this rank.
    pub fn digits(&self) -> f64 {
        self.record.digits
    }

    /// The ridge penalty that was given or chosen.
    pub fn alpha(&self) -> Option<f64> {
        self.record.alpha
    }

    /// The penalties that were compared, if there were several.
    pub fn ridge_path(&self) -> Option<RidgePath> {
        self.record.path.clone().map(RidgePath)
    }

    /// Names the features and the targets. The names are saved with the model.
    #[track_caller]
    pub fn with_names(mut self, features: Vec<String>, targets: Vec<String>) -> Result<Self> {
        let (given, wanted) = ((features.len(), targets.len()), self.coefficients.dim());
        if given != wanted {
            return Err(CallSite::here("with_names")
                .shape(format!("there are names for {given:?} features and targets, not {wanted:?}")));
        }
        self.record.names = Some((features, targets));
        Ok(self)
    }

    /// The features' names, if they were given.
    pub fn feature_names(&self) -> Option<&[String]> {
        self.record.names.as_ref().map(|names| &names.0[..])
    }

    /// The targets' names, if they were given.
    pub fn target_names(&self) -> Option<&[String]> {
        self.record.names.as_ref().map(|names| &names.1[..])
    }

    /// The same model, for data of another type. Fails if a coefficient is too large for that.
    #[track_caller]
    pub fn cast<U: Real>(&self) -> Result<LinearModel<U>> {
        LinearModel::checked(self.record.clone(), CallSite::here("cast"))
    }

    /// Saves the model exactly. An old file at `path` stays whole until the new one is.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        FORMAT.save::<T>(path.as_ref(), &self.record)
    }

    /// Loads a model that was saved with the same `T`.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        FORMAT.load::<T, _>(path.as_ref()).map(Self::new)
    }

    /// What [`save`](Self::save) would write.
    pub fn to_bytes(&self) -> Vec<u8> {
        FORMAT.encode::<T>(&self.record)
    }

    /// As [`load`](Self::load), from a file's contents.
    #[track_caller]
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        FORMAT.parse::<T, _>(bytes).map(Self::new)
    }
}
