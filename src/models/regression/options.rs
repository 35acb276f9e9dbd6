//! The options of a fit, and the ways to start one.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::residuals::Gradient;
use super::whiten::Along;
use super::{LinearModel, ladder};
use crate::array::Real;
use crate::error::Result;
use crate::runtime::Queue;
use crate::stats::{Batch, BatchSource, Data, Duty, Gather, Moments, Reader, Runs, fit_across, in_wide};
use crate::team::Team;

/// How the normal equations are solved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Solver {
    /// Cholesky, and the spectral solve if the features prove collinear. A fitted model never reports this.
    #[default]
    Auto,
    /// Cholesky alone. Collinear features are [`Error::Collinear`](crate::Error::Collinear); constant ones are still
    /// allowed.
    Cholesky,
    /// An eigendecomposition, which drops directions at the noise floor and gives the minimum-norm solution.
    Spectral,
}

/// A step of the precision ladder. Each costs more than the one before, and is more accurate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Rung {
    /// One pass that sums short runs in f32. For f64 data it means [`OnePass`](Self::OnePass).
    OnePassF32,
    /// One pass, in f64 wherever the device has it.
    OnePass,
    /// Then corrections from residuals in double-double, each a pass of its own.
    Refined,
    /// A second Gram matrix, of the whitened features, and then corrections. It finds directions that the first cannot
    /// see.
    SecondGram,
}

impl fmt::Display for Solver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Auto => "auto",
            Self::Cholesky => "cholesky",
            Self::Spectral => "spectral",
        })
    }
}

impl fmt::Display for Rung {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::OnePassF32 => "one-pass-f32",
            Self::OnePass => "one-pass",
            Self::Refined => "refined",
            Self::SecondGram => "second-gram",
        })
    }
}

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
    pub(super) alphas: Option<Vec<f64>>,
    pub(super) weights_are_counts: bool,
}

impl Default for LinearRegression {
    fn default() -> Self {
        Self { intercept: true, solver: Solver::Auto, rung: None, alphas: None, weights_are_counts: false }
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

    /// Fixes the rung. One above [`Rung::OnePass`] needs data that can be read again. A ridge fit goes no higher than
    /// [`Rung::Refined`].
    pub fn rung(self, rung: Rung) -> Self {
        Self { rung: Some(rung), ..self }
    }

    /// Adds `alpha·‖w‖²` to the sum of squares. The intercept is not penalised.
    pub fn ridge(self, alpha: f64) -> Self {
        self.ridge_path([alpha])
    }

    /// Ridge with whichever of `alphas` has the best generalised cross-validation score, summed over the targets. The
    /// model keeps the whole [path](LinearModel::ridge_path).
    pub fn ridge_path(self, alphas: impl IntoIterator<Item = f64>) -> Self {
        Self { alphas: Some(alphas.into_iter().collect()), ..self }
    }

    /// Whether the [path](Self::ridge_path)'s cross-validation takes a row of weight w for w rows. By default it is one
    /// row, known more or less precisely.
    pub fn weights_are_counts(self, weights_are_counts: bool) -> Self {
        Self { weights_are_counts, ..self }
    }

    /// Fits the columns of `y` on those of `x`, and waits for the result. Neither is changed, and host data never has
    /// to fit on the device whole.
    #[track_caller]
    pub fn fit<T: Real>(&self, queue: &Queue, x: impl Data<T>, y: impl Data<T>) -> Result<LinearModel<T>> {
        self.fit_batch(queue, Batch::new(&x, &y))
    }

    /// As [`fit`](Self::fit), for data with weights, dependencies or separate columns.
    #[track_caller]
    pub fn fit_batch<T: Real>(&self, queue: &Queue, batch: Batch<'_, T>) -> Result<LinearModel<T>> {
        Ok(self.fit_with_moments(queue, batch)?.0)
    }

    /// As [`fit_batch`](Self::fit_batch), and also gives the moments of the first pass, to which more rows can be
    /// added.
    #[track_caller]
    pub fn fit_with_moments<T: Real>(
        &self,
        queue: &Queue,
        batch: Batch<'_, T>,
    ) -> Result<(LinearModel<T>, Moments<T>)> {
        let queue = &queue.call("fit");
        let try_f32 = ladder::f32_runs_pay(queue, &batch);
        self.read_and_fit(queue, Reader::of_batch(batch), try_f32)
    }

    /// As [`fit`](Self::fit), for data that comes in batches. A source that cannot rewind gets one pass, and the model
    /// says how many [digits](LinearModel::digits) that gave and whether its [rank is in
    /// doubt](LinearModel::is_rank_in_doubt).
    #[track_caller]
    pub fn fit_source<T: Real>(&self, queue: &Queue, source: &mut impl BatchSource<T>) -> Result<LinearModel<T>> {
        Ok(self.read_and_fit(&queue.call("fit"), Reader::of_source(source), false)?.0)
    }

    /// As [`fit_source`](Self::fit_source), with every pass shared among a team. Each rank gives a source of its own
    /// rows, which may have none, and all get the same model or all an error.
    #[track_caller]
    pub fn fit_across<T: Real>(&self, team: &Team<'_>, source: &mut impl BatchSource<T>) -> Result<LinearModel<T>> {
        let queue = &team.queues()[0].call("fit");
        let duties = in_wide!(queue, W => [Duty::of::<Gather<W>>(), Duty::of::<Along<W>>(), Duty::of::<Gradient<W>>()]);
        let lead = |data: Reader<'_, T>| Ok(self.read_and_fit(queue, data, false)?.0.record);
        LinearModel::checked(fit_across((team, queue), self, Reader::of_source(source), &duties, lead)?, queue.site())
    }

    /// The one-pass fit of the rows that `moments` has seen. They can go on accumulating.
    #[track_caller]
    pub fn finalize<T: Real>(&self, queue: &Queue, moments: &Moments<T>) -> Result<LinearModel<T>> {
        let queue = &queue.call("finalize");
        self.check(queue)?;
        if moments.targets() == 0 {
            return Err(queue.site().shape("the moments have no targets; at least one is needed"));
        }
        in_wide!(queue, W => ladder::climb::<T, W>(queue, self, moments.state(queue)?, moments.features(), None))
    }

    fn read_and_fit<T: Real>(
        &self,
        queue: &Queue,
        mut data: Reader<'_, T>,
        try_f32: bool,
    ) -> Result<(LinearModel<T>, Moments<T>)> {
        self.check(queue)?;
        queue.require::<T>()?;
        let is_forced = self.rung == Some(Rung::OnePassF32);
        let is_plain = self.rung.is_none()
            && self.solver != Solver::Spectral
            && self.alphas.as_ref().is_none_or(|alphas| alphas.len() == 1);
        if size_of::<T>() < size_of::<f64>() && queue.profile().fp64 && (is_forced || (try_f32 && is_plain)) {
            let moments = data.moments::<f64>(queue, Runs::Native)?;
            if let Some(model) = ladder::try_f32_runs(queue, self, &moments, data.features())? {
                return Ok((model, Moments::of(data.features(), moments)));
            }
        }
        in_wide!(queue, W => {
            let moments = data.moments::<W>(queue, Runs::Wide)?;
            let model = ladder::climb(queue, self, &moments, data.features(), data.can_rewind.then_some(&mut data))?;
            Ok((model, Moments::of(data.features(), moments)))
        })
    }

    fn check(&self, queue: &Queue) -> Result<()> {
        match self.alphas.as_deref() {
            Some([]) => Err(queue.site().invalid("the ridge path has no alphas; give at least one")),
            Some(alphas) if !alphas.iter().all(|alpha| (0.0..f64::INFINITY).contains(alpha)) => Err(queue
                .site()
                .invalid(format!("a ridge alpha must be finite and not negative, but they are {alphas:?}"))),
            _ => Ok(()),
        }
    }
}
