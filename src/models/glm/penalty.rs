//! The penalties of the lasso and the elastic net.

use crate::error::{CallSite, Result};

/// Adds `α·(ρ·‖w‖₁ + (1 − ρ)·‖w‖² / 2)` to half the mean deviance, as scikit-learn and glmnet do. The features are in
/// their own units, and the intercept is free. ρ is 1, the lasso, unless it is [set](Self::l1_ratio).
///
/// ```
/// use clflow::{Family, Glm, Penalty, Queue};
///
/// let (x, y) = ([[1.0_f32, 0.3], [2.0, -0.1], [3.0, 0.2], [4.0, -0.3]], [2.1, 3.9, 6.1, 7.9]);
/// let model = Glm::new(Family::Gaussian).penalty(Penalty::new(0.1)).fit(&Queue::new()?, &x, &y)?;
/// assert!(model.coefficients()[(0, 0)] > 1.8 && model.coefficients()[(1, 0)] == 0.0);
/// # Ok::<(), clflow::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
#[doc(alias = "Lasso", alias = "ElasticNet")]
pub struct Penalty {
    alphas: Alphas,
    pub(super) l1_ratio: f64,
    pub(super) is_non_negative: bool,
    pub(super) folds: Option<usize>,
}

#[derive(Clone, Debug)]
enum Alphas {
    Given(Vec<f64>),
    Spaced { count: usize, ratio: f64 },
}

impl Penalty {
    fn of(alphas: Alphas) -> Self {
        Self { alphas, l1_ratio: 1.0, is_non_negative: false, folds: None }
    }

    /// One α.
    pub fn new(alpha: f64) -> Self {
        Self::path([alpha])
    }

    /// A fit for each α, from the largest down. The model is the last of them, unless [`folds`](Self::folds) choose.
    pub fn path(alphas: impl IntoIterator<Item = f64>) -> Self {
        Self::of(Alphas::Given(alphas.into_iter().collect()))
    }

    /// A path of `count` penalties, evenly spaced in their logarithms, from the least that leaves no feature down to
    /// `ratio` times that.
    pub fn automatic_path(count: usize, ratio: f64) -> Self {
        Self::of(Alphas::Spaced { count, ratio })
    }

    /// ρ, from 0 for ridge to 1 for the lasso.
    pub fn l1_ratio(self, l1_ratio: f64) -> Self {
        Self { l1_ratio, ..self }
    }

    /// Whether to keep every coefficient at zero or above.
    pub fn non_negative(self, is_non_negative: bool) -> Self {
        Self { is_non_negative, ..self }
    }

    /// Chooses the α of least mean deviance in cross-validation. Row i is in fold `i % folds`.
    pub fn folds(self, folds: usize) -> Self {
        Self { folds: Some(folds), ..self }
    }

    /// Whether it changes nothing.
    pub(super) fn is_idle(&self) -> bool {
        matches!(&self.alphas, Alphas::Given(alphas) if alphas[..] == [0.0])
            && !self.is_non_negative
            && self.folds.is_none()
    }

    pub(super) fn check(&self, site: CallSite) -> Result<()> {
        let fault = match &self.alphas {
            _ if !(0.0..=1.0).contains(&self.l1_ratio) => {
                format!("the L1 ratio is {}, but must be from 0 to 1", self.l1_ratio)
            }
            _ if self.folds.is_some_and(|folds| !(2..=1 << 20).contains(&folds)) => {
                "cross-validation needs at least 2 folds, and at most 2²⁰".into()
            }
            Alphas::Given(alphas)
                if alphas.is_empty() || !alphas.iter().all(|alpha| (0.0..f64::INFINITY).contains(alpha)) =>
            {
                format!(
                    "the penalties are {alphas:?}, but there must be at least one, and each finite and not negative"
                )
            }
            &Alphas::Spaced { count, ratio } if !((1..=1 << 20).contains(&count) && ratio > 0.0 && ratio <= 1.0) => {
                format!("a path needs from 1 to 2²⁰ penalties and a ratio above 0 and up to 1, not {count} and {ratio}")
            }
            Alphas::Spaced { .. } if self.l1_ratio == 0.0 => {
                "no ridge penalty leaves out every feature, so give the path's own".into()
            }
            _ => return Ok(()),
        };
        Err(site.invalid(fault))
    }

    /// In descending order. `pulls` has, for each coefficient at zero, the objective's slope and the L1 penalty's at α
    /// = 1.
    pub(super) fn alphas(&self, pulls: impl Iterator<Item = (f64, f64)>) -> Vec<f64> {
        let mut alphas = match self.alphas {
            Alphas::Given(ref alphas) => alphas.clone(),
            Alphas::Spaced { count, ratio } => {
                let needed = pulls.filter(|&(_, bound)| bound > 0.0).map(|(pull, bound)| pull / bound);
                let largest =
                    needed.map(|alpha| if self.is_non_negative { alpha } else { alpha.abs() }).fold(0.0, f64::max);
                let largest = if largest > 0.0 { largest } else { 1e-15 };
                (0..count).map(|step| largest * ratio.powf(step as f64 / (count - 1).max(1) as f64)).collect()
            }
        };
        alphas.sort_by(|a, b| b.total_cmp(a));
        alphas
    }
}
