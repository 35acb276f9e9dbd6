//! A solution on its way up the ladder, with what is known of its accuracy.

use super::diagnostics::Diagnostics;
use super::equations::Equations;
use super::factor::Factor;
use super::gradient::Precision;
use super::kinds::Rung;
use super::refine::refine;
use super::second_gram::SecondGram;
use super::solution::Solution;
use super::spectrum::Spectrum;
use super::whiten::gram_along;
use crate::array::Real;
use crate::error::Result;
use crate::runtime::Queue;
use crate::stats::Reader;

/// The true error has been seen at up to three times its estimate.
pub(super) const SAFETY: f64 = 4.0;

pub(super) struct Candidate<'a, W> {
    pub solution: Solution<'a, W>,
    pub diagnostics: Diagnostics,
    /// For each direction that was dropped, the features that it involves.
    pub dependencies: Vec<Vec<usize>>,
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
        let solution = Solution::new(queue, equations, factor)?;
        let diagnostics = Diagnostics::of(queue, &solution)?;
        Ok(Self {
            solution,
            diagnostics,
            dependencies: Vec::new(),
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
        let (factor, dependencies) = spectrum.factor(queue, equations)?;
        let mut fit = Self::of_factor(queue, equations, factor)?;
        // Projecting the null space out in the data's units changes the inverse, but not what these two mean.
        if spectrum.is_deficient() {
            fit.diagnostics.condition = spectrum.condition(queue, equations)?;
            (fit.diagnostics.inverse_error, fit.contraction) = (spectrum.inverse_error(), spectrum.inverse_error());
        }
        let (is_rank_in_doubt, lasting_error) = (spectrum.is_rank_in_doubt(), spectrum.null_space_error());
        Ok(Self { dependencies, is_rank_in_doubt, lasting_error, ..fit })
    }

    /// Whitens the data with Cholesky's factor, and factors the Gram matrix of that.
    pub fn whitened_by_cholesky<T: Real>(self, queue: &Queue, data: &mut Reader<'_, T>) -> Result<Self> {
        let Solution { equations, factor, ready, .. } = self.solution;
        let (gram, summed) = gram_along(queue, equations, factor.root()?.t(), W::ONE, data, &ready)?;
        let finer = factor.refined(queue, gram.view(), &summed)?;
        drop((factor, gram));
        let fit = Self::of_factor(queue, equations, finer)?;
        Ok(fit.on_second_rung(Spectrum::<W>::second_floor(), 0.0))
    }

    /// The spectral solve from the `second` Gram matrix of the `first` spectrum.
    pub fn of_second_gram(
        queue: &Queue,
        equations: &'a Equations<'a, W>,
        first: Spectrum<W>,
        second: SecondGram<W>,
    ) -> Result<Self> {
        let assumed_error = second.assumed_error;
        let finer = second.spectrum(queue, equations, &first)?;
        drop(first);
        Ok(Self::spectral(queue, equations, &finer)?.on_second_rung(finer.turn(), assumed_error))
    }

    fn on_second_rung(self, turn: f64, assumed_error: f64) -> Self {
        let contraction = turn * self.diagnostics.condition.max(1.0) + assumed_error;
        Self { rung: Rung::SecondGram, is_rank_in_doubt: false, contraction, ..self }
    }

    /// Corrects the solution until it is within `goal`, or stops improving.
    pub fn refine<T: Real>(&mut self, queue: &Queue, data: &mut Reader<'_, T>, goal: f64) -> Result<()> {
        // An error in the gradient counts as much as one in the sums would.
        let Diagnostics { error, sum_error, .. } = self.diagnostics;
        let suffices = SAFETY * error * T::epsilon().into_f64().powi(2) / sum_error <= goal;
        let precision = if suffices { Precision::Doubled } else { Precision::Full };
        let error = refine(queue, &mut self.solution, data, precision, self.contraction, goal)?;
        if error.is_finite() {
            self.error = SAFETY * error;
        }
        self.rung = self.rung.max(Rung::Refined);
        Ok(())
    }
}
