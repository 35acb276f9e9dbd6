//! A fitted linear model.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2};

use super::absorb::FixedEffects;
use super::inference::{Inference, Target};
use super::kinds::{Rung, Solver};
use super::ridge_path::RidgePath;
use crate::array::Real;
use crate::error::{CallSite, Error, Result};
use crate::models::inference::Estimate;
use crate::models::names::Labels;

/// How a fit went. The model's methods describe each field.
#[derive(Clone, Debug)]
pub(super) struct Outcome {
    pub has_intercept: bool,
    pub rows: usize,
    pub solver: Solver,
    pub rank: usize,
    pub is_rank_in_doubt: bool,
    pub condition: f64,
    pub rung: Rung,
    pub digits: f64,
    pub alpha: Option<f64>,
    pub path: Option<RidgePath>,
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
    pub(super) inference: Inference,
    pub(super) outcome: Outcome,
    pub(super) effects: Option<FixedEffects>,
    pub(super) labels: Labels,
    pub(super) coefficients: Array2<T>,
    pub(super) intercepts: Array1<T>,
}

impl<T: Real> LinearModel<T> {
    pub(super) fn new(inference: Inference, outcome: Outcome, effects: Option<FixedEffects>, labels: Labels) -> Self {
        let Inference { targets, centre, .. } = &inference;
        let coefficients =
            Array2::from_shape_fn((centre.len(), targets.len()), |(j, k)| T::from_f64(targets[k].coefficients[j]));
        let intercepts = targets.iter().map(|target| T::from_f64(target.intercept)).collect();
        Self { inference, outcome, effects, labels, coefficients, intercepts }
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
        let terms: Vec<_> = (0..self.intercepts.len()).map(|k| self.terms(k)).collect();
        Array2::from_shape_fn(self.coefficients.dim(), |(j, k)| terms[k][j + 1])
    }

    /// The intercepts with their standard errors, tests and intervals.
    pub fn intercept_estimates(&self) -> Array1<Estimate> {
        (0..self.intercepts.len()).map(|k| self.terms(k)[0]).collect()
    }

    /// Target k's intercept, and then its coefficients.
    pub(super) fn terms(&self, k: usize) -> Vec<Estimate> {
        let (target, df) = (&self.inference.targets[k], self.test_df());
        let estimate = |(&value, &std_error): (&f64, &f64)| {
            let std_error = if self.is_penalised() { f64::NAN } else { std_error };
            Estimate { value, std_error, df, is_estimable: true, is_exact: target.is_exact }
        };
        let slopes = target.coefficients.iter().zip(&target.std_errors);
        let mut terms: Vec<_> =
            [(&target.intercept, &target.intercept_std_error)].into_iter().chain(slopes).map(estimate).collect();
        terms[0].is_estimable = self.inference.is_intercept_estimable;
        self.dependencies().iter().flatten().for_each(|&feature| terms[feature + 1].is_estimable = false);
        terms
    }

    /// A penalised coefficient is biased, so it has no standard error in the usual sense.
    pub(super) fn is_penalised(&self) -> bool {
        self.outcome.alpha.is_some_and(|alpha| alpha > 0.0)
    }

    /// The effects of any absorbed factors.
    pub fn fixed_effects(&self) -> Option<&FixedEffects> {
        self.effects.as_ref()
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

    /// For each target, whether its residuals are no more than rounding. Its estimates then have no tests or intervals.
    pub fn is_exact(&self) -> Array1<bool> {
        self.for_each_target(|target| target.is_exact)
    }

    /// The residual standard deviation, at a weight of 1, for each target; NaN if no degrees of freedom are left.
    pub fn residual_sd(&self) -> Array1<f64> {
        self.for_each_target(|target| target.residual_sd)
    }

    /// The rows less the rank, the intercept and any absorbed effects. A ridge fit counts its effective number of
    /// parameters instead of the rank.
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

    /// Whether a direction was dropped that may be real, and no further pass could settle it. The true rank may then be
    /// higher, and [`digits`](Self::digits) is 0.
    pub fn is_rank_in_doubt(&self) -> bool {
        self.outcome.is_rank_in_doubt
    }

    /// For each rank that is missing, the features that depend on each other. A constant feature stands alone.
    pub fn dependencies(&self) -> &[Vec<usize>] {
        &self.inference.dependencies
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
    /// the exact solution of the data as given, at this rank. It is 0 if the rank is in doubt.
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
        self.labels.set_names((features, targets), self.coefficients.dim(), CallSite::here("with_names"))?;
        Ok(self)
    }

    /// The features' names, if they were given.
    pub fn feature_names(&self) -> Option<&[String]> {
        self.labels.names.as_ref().map(|names| &names.0[..])
    }

    /// The targets' names, if they were given.
    pub fn target_names(&self) -> Option<&[String]> {
        self.labels.names.as_ref().map(|names| &names.1[..])
    }

    /// Records each factor, a column of categories, with its reference level: the one that has no feature. They are
    /// saved with the model, so that whoever codes new data can tell that level from an unknown one.
    #[must_use]
    pub fn with_reference_levels(mut self, levels: impl IntoIterator<Item = (String, String)>) -> Self {
        self.labels.reference_levels = levels.into_iter().collect();
        self
    }

    /// The factors and their reference levels, if they were given.
    pub fn reference_levels(&self) -> &[(String, String)] {
        &self.labels.reference_levels
    }

    /// Records each absorbed factor's column, and the label of each of its codes. They are saved with the model, so
    /// that new data can be coded alike.
    #[must_use]
    pub fn with_absorbed_labels(mut self, factors: impl IntoIterator<Item = (String, Vec<String>)>) -> Self {
        self.labels.factors = factors.into_iter().collect();
        self
    }

    /// The absorbed factors' columns and labels, if they were given.
    pub fn absorbed_labels(&self) -> &[(String, Vec<String>)] {
        &self.labels.factors
    }

    /// A model that predicts with other `coefficients` and `intercepts`, of the same shapes. They were not fitted, so
    /// they have no standard errors, R² or digits.
    #[track_caller]
    pub fn with_coefficients(&self, coefficients: ArrayView2<'_, T>, intercepts: ArrayView1<'_, T>) -> Result<Self> {
        let (site, shape @ (features, targets)) = (CallSite::here("with_coefficients"), self.coefficients.dim());
        if (coefficients.dim(), intercepts.len()) != (shape, targets) {
            let ((rows, cols), count) = (coefficients.dim(), intercepts.len());
            return Err(site.shape(format!(
                "there are {rows}×{cols} coefficients and {count} intercepts, not {features}×{targets} and {targets}"
            )));
        }
        if !coefficients.iter().chain(&intercepts).all(|value| value.is_finite()) {
            return Err(Error::NonFinite { message: "a coefficient or intercept is NaN or infinite".into(), at: site });
        }
        let target = |k: usize| {
            let (slopes, intercept) = (coefficients.column(k).mapv(T::into_f64).to_vec(), intercepts[k].into_f64());
            Target::without_errors(slopes, intercept, intercept)
        };
        let (targets, centre) = ((0..targets).map(target).collect(), vec![0.0; features]);
        let outcome = Outcome { digits: 0.0, ..self.outcome.clone() };
        let inference = Inference { targets, centre, design: None, sandwiched: Vec::new(), ..self.inference.clone() };
        Ok(Self::new(inference, outcome, self.effects.clone(), self.labels.clone()))
    }

    /// The same model, for data of another type. Fails if a coefficient is too large for that.
    #[track_caller]
    pub fn cast<U: Real>(&self) -> Result<LinearModel<U>> {
        LinearModel::new(self.inference.clone(), self.outcome.clone(), self.effects.clone(), self.labels.clone())
            .checked(CallSite::here("cast"))
    }
}
