//! The options of a fit.

use super::kinds::{Rung, Solver};
use crate::array::Real;
use crate::error::Result;
use crate::models::inference::Covariance;
use crate::runtime::Queue;

/// Up to this many features, keeping the covariance costs a fit nothing to speak of.
const MOST_KEPT_FEATURES: usize = 128;

/// Options for a least-squares fit of one or more targets.
///
/// If the features are collinear, the fit is the one whose coefficients have the least norm; the intercept is not part
/// of that norm. A constant feature gets a coefficient of zero.
///
/// ```
/// use clflow::{LinearRegression, Queue, ndarray::array};
///
/// let queue = Queue::new()?;
/// let x = array![[1.0_f32, 1.0], [2.0, 2.0], [3.0, 3.0]];
/// let model = LinearRegression::new().fit(&queue, &x, &array![3.0, 5.0, 7.0])?;
/// assert_eq!(model.rank(), 1);
/// assert!(model.coefficients().iter().all(|w| (w - 1.0).abs() < 1e-5));
/// # Ok::<(), clflow::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct LinearRegression {
    pub(super) intercept: bool,
    pub(super) solver: Solver,
    pub(super) rung: Option<Rung>,
    pub(super) digits: Option<u32>,
    pub(super) alphas: Option<Vec<f64>>,
    /// Whether there is an α for each target, and not a path.
    pub(super) is_per_target: bool,
    pub(super) is_non_negative: bool,
    pub(super) weights_are_counts: bool,
    pub(super) covariance: Option<Covariance>,
    pub(super) max_iterations: usize,
}

impl Default for LinearRegression {
    fn default() -> Self {
        Self {
            intercept: true,
            solver: Solver::Auto,
            rung: None,
            digits: None,
            alphas: None,
            is_per_target: false,
            is_non_negative: false,
            weights_are_counts: false,
            covariance: None,
            max_iterations: 10_000,
        }
    }
}

impl LinearRegression {
    /// With an intercept and no penalty, choosing the solver and the rung by itself.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether to fit an intercept.
    pub fn intercept(self, intercept: bool) -> Self {
        Self { intercept, ..self }
    }

    /// Forces a solver.
    pub fn solver(self, solver: Solver) -> Self {
        Self { solver, ..self }
    }

    /// Fixes the rung. One above [`Rung::OnePass`] needs data that can be read again.
    pub fn rung(self, rung: Rung) -> Self {
        Self { rung: Some(rung), ..self }
    }

    /// Asks for that many correct [`digits`](super::LinearModel::digits), from 1 to 17, and for no pass that they do
    /// not need. More than the data's type holds means all that it does. By default a fit makes further passes if it
    /// expects fewer than 6 digits for f32 data or 12 for f64, or if they cost next to nothing.
    ///
    /// A stream gets one pass whatever is asked. On a device whose f64 is slow, fewer than 6 lets it sum f32 data
    /// without f64.
    pub fn digits(self, digits: u32) -> Self {
        Self { digits: Some(digits), ..self }
    }

    /// Adds `alpha·‖w‖²` to the sum of squares. The intercept is not penalised.
    pub fn ridge(self, alpha: f64) -> Self {
        self.ridge_path([alpha])
    }

    /// Ridge with whichever of `alphas` has the best generalised cross-validation score, summed over the targets. The
    /// model keeps the whole [path](super::LinearModel::ridge_path).
    pub fn ridge_path(self, alphas: impl IntoIterator<Item = f64>) -> Self {
        Self { alphas: Some(alphas.into_iter().collect()), is_per_target: false, ..self }
    }

    /// Ridge with a penalty for each target. The first pass is shared, and each distinct penalty then has a solve of
    /// its own. The model's [`alpha`](super::LinearModel::alpha) is the largest.
    pub fn ridge_per_target(self, alphas: impl IntoIterator<Item = f64>) -> Self {
        Self { is_per_target: true, ..self.ridge_path(alphas) }
    }

    /// Whether to keep every coefficient at zero or above. If that changes the fit, it comes from the first pass
    /// alone, and has no standard errors or R².
    pub fn non_negative(self, is_non_negative: bool) -> Self {
        Self { is_non_negative, ..self }
    }

    /// Whether the [path](Self::ridge_path)'s cross-validation takes a row of weight w for w rows. By default it is one
    /// row, known more or less precisely.
    pub fn weights_are_counts(self, weights_are_counts: bool) -> Self {
        Self { weights_are_counts, ..self }
    }

    /// Chooses the standard errors. Any but the classical ones take a second pass, so they need data that can be read
    /// again.
    ///
    /// The model then keeps the whole covariance, in p² doubles, for intervals and Wald tests. Without this call it
    /// does so for up to 128 features.
    pub fn covariance(self, covariance: Covariance) -> Self {
        Self { covariance: Some(covariance), ..self }
    }

    /// The most steps that solving for [absorbed](crate::Batch::absorb) effects may take before the fit fails. The
    /// default is 10,000.
    pub fn max_iterations(self, max_iterations: usize) -> Self {
        Self { max_iterations, ..self }
    }

    pub(super) fn keeps_root(&self, features: usize) -> bool {
        self.covariance.is_some() || features <= MOST_KEPT_FEATURES
    }

    /// A bound counts as a penalty.
    pub(super) fn is_penalised(&self) -> bool {
        self.is_non_negative || self.alphas.iter().flatten().any(|&alpha| alpha > 0.0)
    }

    pub(super) fn goal<T: Real>(&self) -> Goal {
        let (usual, epsilon) = (if size_of::<T>() == size_of::<f64>() { 12 } else { 6 }, T::epsilon().into_f64());
        let tolerance = 0.1_f64.powi(self.digits.unwrap_or(usual) as i32).max(epsilon);
        Goal { tolerance, is_asked: self.digits.is_some(), epsilon }
    }

    pub(super) fn check(&self, queue: &Queue) -> Result<()> {
        if let Some(digits) = self.digits.filter(|digits| !(1..=17).contains(digits)) {
            return Err(queue.site().invalid(format!("{digits} digits were asked for, but they must be from 1 to 17")));
        }
        match self.alphas.as_deref() {
            Some([]) => Err(queue.site().invalid("the ridge path has no alphas; give at least one")),
            Some(alphas) if !alphas.iter().all(|alpha| (0.0..f64::INFINITY).contains(alpha)) => Err(queue
                .site()
                .invalid(format!("a ridge alpha must be finite and not negative, but they are {alphas:?}"))),
            Some([_, _, ..]) if self.is_non_negative && !self.is_per_target => {
                Err(queue.site().invalid("a ridge path is scored without bounds; give non-negative ridge one alpha"))
            }
            _ => Ok(()),
        }
    }
}

/// The accuracy that a fit aims for. Errors are relative.
#[derive(Clone, Copy)]
pub(super) struct Goal {
    pub tolerance: f64,
    is_asked: bool,
    /// The spacing of the data's type.
    epsilon: f64,
}

impl Goal {
    /// By default the error to `expect` must be within the tolerance. Digits that were asked for hold for the `bound`.
    pub fn is_met(self, expected: f64, bound: f64) -> bool {
        (if self.is_asked { bound } else { expected }) <= self.tolerance
    }

    /// The error below which more work gains nothing that the caller wants.
    pub fn finest(self) -> f64 {
        if self.is_asked { self.tolerance } else { self.epsilon }
    }

    /// For the residual sum of squares, which one pass cannot give when R² is near 1.
    pub fn of_squares(self) -> f64 {
        self.tolerance.max(1e-3)
    }

    /// For the error that refinement expects to have left. A `thorough` one goes so far below the type's rounding in
    /// norm that the smaller coefficients are right too.
    pub fn of_refinement(self, is_thorough: bool) -> f64 {
        self.finest() / if is_thorough { 1024.0 } else { 4.0 }
    }
}
