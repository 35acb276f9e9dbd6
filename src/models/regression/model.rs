//! A fitted linear model.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2};

use super::estimate::Estimate;
use super::inference::{Inference, Target};
use super::kinds::{Rung, Solver};
use super::ridge_path::RidgePath;
use crate::array::Real;
use crate::error::{CallSite, Error, Result};

/// How a fit went. The model's methods describe each field.
#[derive(Clone, Debug)]
pub(super) struct Outcome {
    pub has_intercept: bool,
    pub rows: usize,
    pub solver: Solver,
    pub rank: usize,
    pub is_rank_in_doubt: bool,
    pub dependencies: Vec<Vec<usize>>,
    pub condition: f64,
    pub rung: Rung,
    pub digits: f64,
    pub alpha: Option<f64>,
    pub path: Option<RidgePath>,
}

/// Of the features, and of the targets.
type Names = (Vec<String>, Vec<String>);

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
    pub(super) inference: Inference,
    pub(super) outcome: Outcome,
    pub(super) names: Option<Names>,
    pub(super) coefficients: Array2<T>,
    pub(super) intercepts: Array1<T>,
}

impl<T: Real> LinearModel<T> {
    pub(super) fn new(inference: Inference, outcome: Outcome, names: Option<Names>) -> Self {
        let Inference { targets, centre, .. } = &inference;
        let coefficients =
            Array2::from_shape_fn((centre.len(), targets.len()), |(j, k)| T::from_f64(targets[k].coefficients[j]));
        let intercepts = targets.iter().map(|target| T::from_f64(target.intercept)).collect();
        Self { inference, outcome, names, coefficients, intercepts }
    }

    /// Fails if the solution is too large for `T`.
    pub(super) fn checked(self, at: CallSite) -> Result<Self> {
        if self.coefficients.iter().chain(&self.intercepts).all(|value| value.is_finite()) {
            return Ok(self);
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
        self.outcome.has_intercept
    }

    /// The coefficients with their standard errors, tests and intervals.
    pub fn coefficient_estimates(&self) -> Array2<Estimate> {
        let estimate = |(j, k): (usize, usize)| {
            self.estimate(self.inference.targets[k].coefficients[j], self.inference.targets[k].std_errors[j])
        };
        Array2::from_shape_fn(self.coefficients.dim(), estimate)
    }

    /// The intercepts with their standard errors, tests and intervals.
    pub fn intercept_estimates(&self) -> Array1<Estimate> {
        self.for_each_target(|target| self.estimate(target.intercept, target.intercept_std_error))
    }

    /// A penalised coefficient is biased, so it has no standard error in the usual sense.
    fn estimate(&self, value: f64, std_error: f64) -> Estimate {
        let is_penalised = self.outcome.alpha.is_some_and(|alpha| alpha > 0.0);
        Estimate::new(value, if is_penalised { f64::NAN } else { std_error }, self.inference.residual_df)
    }

    fn for_each_target<U>(&self, figure: impl Fn(&Target) -> U) -> Array1<U> {
        self.inference.targets.iter().map(figure).collect()
    }

    /// R² on the training data, for each target; NaN for a constant one. Without an intercept it is the uncentred R²,
    /// as in R.
    pub fn r_squared(&self) -> Array1<f64> {
        self.for_each_target(|target| 1.0 - target.unexplained)
    }

    /// R² adjusted for the degrees of freedom; NaN if none are left.
    pub fn adjusted_r_squared(&self) -> Array1<f64> {
        let (Outcome { rows, has_intercept, .. }, residual_df) = (&self.outcome, self.inference.residual_df);
        let inflation =
            if residual_df > 0.0 { (*rows as f64 - f64::from(*has_intercept)) / residual_df } else { f64::NAN };
        self.for_each_target(|target| 1.0 - target.unexplained * inflation)
    }

    /// The residual standard deviation, at a weight of 1, for each target; NaN if no degrees of freedom are left.
    pub fn residual_sd(&self) -> Array1<f64> {
        self.for_each_target(|target| target.residual_sd)
    }

    /// The rows less the rank and the intercept. A ridge fit counts its effective number of parameters instead of the
    /// rank.
    pub fn residual_df(&self) -> f64 {
        self.inference.residual_df
    }

    /// The rows fitted, not counting those of weight zero.
    pub fn rows(&self) -> usize {
        self.outcome.rows
    }

    /// The solver that ran: [`Solver::Cholesky`] or [`Solver::Spectral`].
    pub fn solver(&self) -> Solver {
        self.outcome.solver
    }

    /// The number of independent features, not counting the intercept.
    pub fn rank(&self) -> usize {
        self.outcome.rank
    }

    /// Whether a direction was dropped that may be real, with no second pass to settle it. The true rank may then be
    /// higher.
    pub fn is_rank_in_doubt(&self) -> bool {
        self.outcome.is_rank_in_doubt
    }

    /// For each rank that is missing, the features that depend on each other. A constant feature stands alone.
    pub fn dependencies(&self) -> &[Vec<usize>] {
        &self.outcome.dependencies
    }

    /// An estimate, from below, of κ₂ of the features over the directions kept, after centring them (with an intercept)
    /// and scaling them to unit length. NaN if the rank is 0.
    pub fn condition(&self) -> f64 {
        self.outcome.condition
    }

    /// The rung of the precision ladder that the fit reached.
    pub fn rung(&self) -> Rung {
        self.outcome.rung
    }

    /// A cautious estimate of how many decimal digits of the coefficients, in norm and for the worst target, agree with
    /// the exact solution of the data as stored, at this rank.
    pub fn digits(&self) -> f64 {
        self.outcome.digits
    }

    /// The ridge penalty that was given or chosen.
    pub fn alpha(&self) -> Option<f64> {
        self.outcome.alpha
    }

    /// The penalties that were compared, if there were several.
    pub fn ridge_path(&self) -> Option<RidgePath> {
        self.outcome.path.clone()
    }

    /// Names the features and the targets. The names are saved with the model.
    #[track_caller]
    pub fn with_names(mut self, features: Vec<String>, targets: Vec<String>) -> Result<Self> {
        let (given, wanted) = ((features.len(), targets.len()), self.coefficients.dim());
        if given != wanted {
            return Err(CallSite::here("with_names")
                .shape(format!("there are names for {given:?} features and targets, not {wanted:?}")));
        }
        self.names = Some((features, targets));
        Ok(self)
    }

    /// The features' names, if they were given.
    pub fn feature_names(&self) -> Option<&[String]> {
        self.names.as_ref().map(|names| &names.0[..])
    }

    /// The targets' names, if they were given.
    pub fn target_names(&self) -> Option<&[String]> {
        self.names.as_ref().map(|names| &names.1[..])
    }

    /// The same model, for data of another type. Fails if a coefficient is too large for that.
    #[track_caller]
    pub fn cast<U: Real>(&self) -> Result<LinearModel<U>> {
        LinearModel::new(self.inference.clone(), self.outcome.clone(), self.names.clone())
            .checked(CallSite::here("cast"))
    }
}
