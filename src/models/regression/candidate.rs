//! A solution on its way up the ladder, with what is known of its accuracy.

use super::diagnostics::Diagnostics;
use super::equations::Equations;
use super::factor::Factor;
use super::gradient::Precision;
use super::kinds::Rung;
use super::null_space::NullSpace;
use super::refine::{Pace, refine};
use super::second_gram::SecondGram;
use super::solution::Solution;
use super::spectrum::Spectrum;
use super::whiten::gram_along;
use crate::array::{Matrix, Real};
use crate::error::Result;
use crate::runtime::{Event, Queue};
use crate::stats::Reader;

/// The true error has been seen at up to three times its estimate.
pub(super) const SAFETY: f64 = 4.0;
/// A root that whitens the data to within this is not worth mending.
const LEAST_SKEW: f64 = 1e-13;

pub(super) struct Candidate<'a, W> {
    pub solution: Solution<'a, W>,
    pub diagnostics: Diagnostics,
    pub null_space: NullSpace,
    pub is_rank_in_doubt: bool,
    pub rung: Rung,
    /// Bounds on the coefficients' relative error, and on the factor by which a correction shrinks it.
    pub error: f64,
    pub contraction: f64,
    /// The error that no correction mends.
    pub lasting_error: f64,
}

impl<'a, W: Real> Candidate<'a, W> {
    pub fn of_factor(queue: &Queue, equations: &'a Equations<'a, W>, factor: Factor<W>) -> Result<Self> {
        let mut solution = Solution::new(queue, equations, factor)?;
        let diagnostics = Diagnostics::of(queue, &mut solution)?;
        Ok(Self {
            solution,
            diagnostics,
            null_space: NullSpace::default(),
            is_rank_in_doubt: false,
            rung: Rung::OnePass,
            error: SAFETY * diagnostics.error,
            contraction: diagnostics.inverse_error,
            lasting_error: 0.0,
        })
    }

    pub fn cholesky(queue: &Queue, equations: &'a Equations<'a, W>) -> Result<Self> {
        Self::of_factor(queue, equations, Factor::cholesky(queue, equations)?)
    }

    pub fn spectral(queue: &Queue, equations: &'a Equations<'a, W>, spectrum: &Spectrum<W>) -> Result<Self> {
        Self::of_spectrum(queue, equations, spectrum, |factor| factor.whiten_sums(queue, equations))
    }

    /// `whiten` gives the Gram matrix of the data as a factor whitens it.
    fn of_spectrum(
        queue: &Queue,
        equations: &'a Equations<'a, W>,
        spectrum: &Spectrum<W>,
        whiten: impl FnOnce(&Factor<W>) -> Result<(Matrix<W>, Event)>,
    ) -> Result<Self> {
        let (mut factor, null_space) = spectrum.factor(queue, equations)?;
        if !spectrum.is_deficient() {
            return Self::of_factor(queue, equations, factor);
        }
        // Null vectors whose small entries were zeroed are not quite null, so a root that has had them taken out no
        // longer quite whitens the data.
        let condition = spectrum.condition(queue, equations)?;
        let mut skew = null_space.cleared * condition.max(1.0);
        if skew > spectrum.inverse_error().max(LEAST_SKEW) {
            let (gram, summed) = whiten(&factor)?;
            let finer = factor.refined(queue, gram, &summed)?;
            if finer.has_succeeded(queue)? {
                (factor, skew) = (finer, 0.0);
            }
        }
        let mut fit = Self::of_factor(queue, equations, factor)?;
        let Diagnostics { error, side_gain, .. } = fit.diagnostics;
        let lasting_error = fit.ambiguity(&null_space, spectrum).max(spectrum.null_space_error() * null_space.gain);

        let error = if skew > 0.0 { error.max(null_space.cleared * side_gain) } else { error };
        // Projecting the null space out in the data's units changes the inverse, but not what its figures mean.
        fit.diagnostics = Diagnostics { error, condition, inverse_error: spectrum.inverse_error(), ..fit.diagnostics };
        (fit.error, fit.contraction) = (SAFETY * error, spectrum.inverse_error() + skew);
        let is_rank_in_doubt = spectrum.is_rank_in_doubt();
        Ok(Self { null_space, is_rank_in_doubt, lasting_error, ..fit })
    }

    /// Features that are only nearly dependent have many solutions at this rank, which differ by about this much.
    fn ambiguity(&self, null_space: &NullSpace, spectrum: &Spectrum<W>) -> f64 {
        let NullSpace { cleared, cleared_in_units, target_product, .. } = *null_space;
        let (pull, drift) =
            (target_product * self.diagnostics.side_gain, cleared_in_units * self.diagnostics.unit_gain);
        // Neither counts if it is only the rounding of the sums.
        let pull = if pull > self.error || target_product > spectrum.null_space_error() { pull } else { 0.0 };
        let drift = if cleared > spectrum.turn() { drift } else { 0.0 };
        SAFETY * cleared.max(pull).max(drift)
    }

    /// Whitens the data with Cholesky's factor, and factors the Gram matrix of that.
    pub fn whitened_by_cholesky<T: Real>(self, queue: &Queue, data: &mut Reader<'_, T>) -> Result<Self> {
        let Solution { equations, factor, ready, .. } = self.solution;
        let (gram, summed) = gram_along(queue, equations, factor.root()?.t(), W::ONE, data, &ready)?;
        let finer = factor.refined(queue, gram, &summed)?;
        drop(factor);
        let fit = Self::of_factor(queue, equations, finer)?;
        Ok(fit.on_second_rung(Spectrum::<W>::second_floor(), 0.0))
    }

    /// The spectral solve from the `second` Gram matrix of the `first` spectrum.
    pub fn of_second_gram<T: Real>(
        queue: &Queue,
        equations: &'a Equations<'a, W>,
        first: Spectrum<W>,
        second: SecondGram<W>,
        data: &mut Reader<'_, T>,
    ) -> Result<Self> {
        let assumed_error = second.assumed_error;
        let finer = second.spectrum(queue, equations, &first)?;
        drop(first);
        let whiten = |factor: &Factor<W>| gram_along(queue, equations, factor.root()?.t(), W::ONE, data, &factor.ready);
        let fit = Self::of_spectrum(queue, equations, &finer, whiten)?;
        let skew = if finer.is_deficient() { fit.contraction } else { 0.0 };
        Ok(fit.on_second_rung(finer.turn(), assumed_error + skew))
    }

    fn on_second_rung(self, turn: f64, assumed_error: f64) -> Self {
        let contraction = turn * self.diagnostics.condition.max(1.0) + assumed_error;
        Self { rung: Rung::SecondGram, is_rank_in_doubt: false, contraction, ..self }
    }

    /// Whether the rank is short, and uneven weights may be why.
    pub fn may_hide_directions(&self) -> bool {
        let (Diagnostics { rows, rank, is_uneven, .. }, equations) = (self.diagnostics, self.solution.equations);
        is_uneven && rank < equations.features().min(equations.max_rank(rows))
    }

    /// Corrects the solution until it is within `goal`, or stops improving.
    pub fn refine<T: Real>(&mut self, queue: &Queue, data: &mut Reader<'_, T>, goal: f64) -> Result<()> {
        // An error in the gradient counts as much as one in the sums would.
        let Diagnostics { error, sum_error, gradient_gain, cancellation, condition, .. } = self.diagnostics;
        let floor = |rounding: f64| SAFETY * rounding * gradient_gain.max(cancellation * rounding);
        let [doubled, full] = [T::epsilon().into_f64(), W::epsilon().into_f64()].map(|epsilon| epsilon.powi(2));
        if SAFETY * cancellation * full.powi(2) > self.error.max(goal) {
            return Ok(());
        }
        let suffices = floor(doubled).max(SAFETY * error * doubled / sum_error) <= goal;
        let (precision, rounding) = if suffices { (Precision::Doubled, doubled) } else { (Precision::Full, full) };
        // A step is rounded in every direction. The gradient of that is rounded too, and disturbs the weakest.
        let echo = full * condition.max(1.0).powi(2);
        let pace = Pace { contraction: self.contraction, echo, starts_as_noise: error > 1.0 };
        let (error, shrinkage) = refine(queue, &mut self.solution, data, precision, pace, goal)?;
        if error.is_finite() {
            self.error = (SAFETY * error).max(floor(rounding) * shrinkage);
        }
        self.rung = self.rung.max(Rung::Refined);
        Ok(())
    }
}
