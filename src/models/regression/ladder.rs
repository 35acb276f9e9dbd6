//! The precision ladder: how far a fit goes beyond one pass, and how many digits it then has.

use super::absorb::Absorption;
use super::candidate::{Candidate, SAFETY};
use super::dependency_check::DependencyCheck;
use super::diagnostics::Diagnostics;
use super::equations::Equations;
use super::inference::Inference;
use super::kinds::{Rung, Solver};
use super::model::{LinearModel, Outcome};
use super::options::LinearRegression;
use super::ridge_path::RidgePath;
use super::second_gram::SecondGram;
use super::spectrum::{RESTORING_MARGIN, Spectrum};
use crate::array::Real;
use crate::blas::Summation;
use crate::error::{Error, Result};
use crate::models::names::Labels;
use crate::runtime::Queue;
use crate::stats::{Gather, Reader, State};

/// Below this many products in the Gram matrix, another pass costs nothing that anyone would notice.
const SMALL_WORK: f64 = 1e6;
/// Refinement is slow with an inverse less accurate than this.
const MAX_CONTRACTION: f64 = 1e-2;
/// Sums in f32 are refined up to this looser bound, since it takes all of their errors to pull one way.
const MAX_PLAIN_CONTRACTION: f64 = 0.1;
/// Compensated sums must not drop a direction that wide ones would keep, so they doubt any that the data's rounding
/// does not explain.
const COMPENSATED_MARGIN: f64 = 1.0;

/// The error of a fit whose rank is in doubt: if the rank is wrong, so is all of the solution.
const DOUBTFUL_ERROR: f64 = 1.0;
/// Errors are estimated to first order, and relative to the solution found, which says nothing beyond this.
const MOST_TRUSTED_ERROR: f64 = 0.01;

/// One fit's way up from its moments.
#[derive(Clone, Copy)]
pub(super) struct Ladder<'a> {
    pub queue: &'a Queue,
    pub options: &'a LinearRegression,
    pub features: usize,
    /// How the moments were summed.
    pub summation: Summation,
    /// Whether they go on to take more rows, and so must be good enough by themselves.
    pub keeps_moments: bool,
    /// Whether the model gets what its covariance needs.
    pub keeps_root: bool,
    pub absorption: Option<&'a Absorption>,
}

/// What the moments alone give.
#[expect(clippy::large_enum_variant, reason = "a fit has one, on its stack")]
enum Start<'e, W> {
    /// A solution by Cholesky that is sound.
    Solved(Candidate<'e, W>),
    Decomposed(Spectrum<W>),
}

impl<'a> Ladder<'a> {
    fn equations<'e, T: Real, W: Real>(
        self,
        moments: &'e State<W>,
        centred: bool,
        alpha: f64,
    ) -> Result<Equations<'e, W>>
    where
        'a: 'e,
    {
        let noise = self.absorption.map_or(&[][..], |it| &it.noise);
        let mut equations = Equations::with_noise::<T>(self.queue, moments, self.features, (centred, alpha), noise)?;
        equations.wanted.absorbed = self.absorption.map_or(0, |it| it.parameters - 1);
        equations.wanted.keeps_root = self.keeps_root && alpha == 0.0;
        Ok(equations)
    }

    /// The model, with further passes over `data` if it can be read again and they are called for. `None` says that the
    /// moments should be summed again, more precisely; it never comes of wide sums or without `data`.
    pub fn climb<T: Real, W: Real>(
        self,
        moments: &State<W>,
        mut data: Option<&mut Reader<'_, T>>,
    ) -> Result<Option<LinearModel<T>>> {
        let Self { queue, options, .. } = self;
        if data.is_none() && options.rung > Some(Rung::OnePass) {
            let message = "that rung reads the data again, which moments and streams cannot; leave the rung free";
            return Err(queue.site().invalid(message));
        }
        let (path, alpha) = self.choose_alpha::<T, W>(moments)?;
        let equations = self.equations::<T, W>(moments, options.intercept, alpha)?;
        let fit = match (self.summation, data.as_deref_mut()) {
            (Summation::Plain, _) if options.rung.is_some() => Some(as_plain(self.one_pass(&equations)?).0),
            (_, None) => Some(self.one_pass(&equations)?),
            (Summation::Plain, Some(data)) => self.judge_plain(Candidate::cholesky(queue, &equations)?, data)?,
            (summation, Some(data)) => match self.start(&equations) {
                Err(Error::Collinear { .. }) if summation == Summation::Compensated => None,
                start => self.with_passes(&equations, start?, data)?,
            },
        };
        let may_climb = options.rung.is_none() && options.solver != Solver::Cholesky;
        match (fit, data.filter(|_| may_climb)) {
            (None, _) => Ok(None),
            (Some(fit), _) if !fit.may_hide_directions() => self.finish(fit, path).map(Some),
            (Some(fit), None) => self.finish(Candidate { is_rank_in_doubt: true, ..fit }, path).map(Some),
            (Some(_), Some(_)) if self.summation != Summation::Wide => Ok(None),
            (Some(fit), Some(data)) => self.with_rank_of_even_weights(fit, path, data).map(Some),
        }
    }

    /// Weights do not change the rank, so a pass without them shows whether they hid a direction. If so, a second Gram
    /// matrix looks for it.
    fn with_rank_of_even_weights<T: Real, W: Real>(
        self,
        fit: Candidate<'_, W>,
        path: Option<RidgePath>,
        data: &mut Reader<'_, T>,
    ) -> Result<LinearModel<T>> {
        let (Self { queue, options, .. }, equations) = (self, fit.solution.equations);
        let moments = data.sum(queue, &Gather::<W>::with_even_weights())?;
        let unpenalised = |moments, centred| self.equations::<T, W>(moments, centred, 0.0);
        let rank_of = |moments, centred| self.one_pass(&unpenalised(moments, centred)?).map(|it| it.diagnostics.rank);
        let even = unpenalised(&moments, options.intercept)?;
        let Diagnostics { rows, rank, varying, .. } = self.one_pass(&even)?.diagnostics;
        // Offsets can hide a direction too, and centring never adds one.
        let rank = if options.intercept { rank } else { rank.max(rank_of(&moments, true)?) };
        let shown =
            if equations.alpha > 0.0 { rank_of(equations.moments, options.intercept)? } else { fit.diagnostics.rank };
        if rank <= shown {
            return self.finish(fit, path);
        }
        let equations = equations.trusting::<T>(queue, &even)?;
        // If every direction is known to be real, none has to stand out from the data's rounding.
        let margin = if rank == varying.min(even.max_rank(rows)) { 0.0 } else { RESTORING_MARGIN };
        let first = Spectrum::new(queue, &equations, rows, margin)?;
        let second = SecondGram::new(queue, &equations, &first, true, data)?;
        let mut finer = Candidate::of_second_gram(queue, &equations, first, second, data)?;
        finer.refine(queue, data, options.goal::<T>().of_refinement(true))?;
        if finer.error >= MOST_TRUSTED_ERROR {
            return self.finish(Candidate { is_rank_in_doubt: true, ..fit }, path);
        }
        let wanted = varying.min(fit.diagnostics.rank + rank - shown);
        self.finish(Candidate { is_rank_in_doubt: finer.diagnostics.rank < wanted, ..finer }, path)
    }

    /// The ridge path if there is a choice of penalties, and the penalty.
    fn choose_alpha<T: Real, W: Real>(self, moments: &State<W>) -> Result<(Option<RidgePath>, f64)> {
        let Self { queue, options, .. } = self;
        match options.alphas.as_deref() {
            None => Ok((None, 0.0)),
            Some(&[alpha]) => Ok((None, alpha)),
            Some(alphas) => {
                let equations = self.equations::<T, W>(moments, options.intercept, 0.0)?;
                let fit_alone = |alpha| self.ridge_fit::<T, W>(moments, alpha);
                let (path, best) = RidgePath::new(queue, &equations, alphas, options.weights_are_counts, fit_alone)?;
                Ok((Some(path), best))
            }
        }
    }

    /// The one-pass fit at one penalty, if its residual sum of squares is good enough to choose by.
    fn ridge_fit<T: Real, W: Real>(self, moments: &State<W>, alpha: f64) -> Result<Option<Inference>> {
        let equations = self.equations::<T, W>(moments, self.options.intercept, alpha)?;
        match self.one_pass(&equations) {
            Ok(fit) if fit.diagnostics.squares_error <= self.options.goal::<T>().of_squares() => {
                Ok(Some(Inference::classical::<T, W>(self.queue, &fit)?.0))
            }
            Ok(_) | Err(Error::Collinear { .. }) => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn one_pass<'e, W: Real>(self, equations: &'e Equations<'e, W>) -> Result<Candidate<'e, W>> {
        match self.start(equations)? {
            Start::Solved(fit) => Ok(fit),
            Start::Decomposed(spectrum) => Candidate::spectral(self.queue, equations, &spectrum),
        }
    }

    /// Cholesky if it is sound and allowed, and the spectrum otherwise.
    fn start<'e, W: Real>(self, equations: &'e Equations<'e, W>) -> Result<Start<'e, W>> {
        let (queue, solver) = (self.queue, self.options.solver);
        let rows = if solver == Solver::Spectral {
            equations.moments.checked_rows(queue, self.features)?
        } else {
            match Candidate::cholesky(queue, equations)? {
                fit if fit.diagnostics.is_sound => return Ok(Start::Solved(fit)),
                _ if solver == Solver::Cholesky => return Err(Error::Collinear { at: queue.site() }),
                fit => fit.diagnostics.rows,
            }
        };
        if rows == 0 {
            return Err(Error::NoRows { at: queue.site() });
        }
        self.spectrum(equations, rows).map(Start::Decomposed)
    }

    fn spectrum<W: Real>(self, equations: &Equations<'_, W>, rows: usize) -> Result<Spectrum<W>> {
        let margin = if self.summation == Summation::Compensated { COMPENSATED_MARGIN } else { RESTORING_MARGIN };
        Spectrum::new(self.queue, equations, rows, margin)
    }

    /// Keeps a fit from plain sums if it is accurate enough, or refines it if any other sums would cost far more.
    fn judge_plain<'e, T: Real, W: Real>(
        self,
        fit: Candidate<'e, W>,
        data: &mut Reader<'_, T>,
    ) -> Result<Option<Candidate<'e, W>>> {
        let ((mut fit, expected), goal) = (as_plain(fit), self.options.goal::<T>());
        let Diagnostics { is_sound, is_invertible, squares_error, .. } = fit.diagnostics;
        if is_sound && goal.is_met(expected, fit.error) && squares_error <= goal.of_squares() {
            return Ok(Some(fit));
        }
        if !(self.refines_plain_sums() && is_invertible && fit.contraction <= MAX_PLAIN_CONTRACTION) {
            return Ok(None);
        }
        fit.refine(self.queue, data, goal.of_refinement(false))?;
        Ok(Some(fit))
    }

    pub fn refines_plain_sums(self) -> bool {
        !self.keeps_moments && !self.queue.capabilities().has_fast_f64()
    }

    /// Compensated sums serve only if wide ones would give no more digits.
    fn sums_serve<T: Real, W>(self, fit: &Candidate<'_, W>) -> bool {
        self.summation != Summation::Compensated
            || fit.error.max(fit.lasting_error) <= self.options.goal::<T>().finest()
    }

    /// Makes the further passes that the options fix or the fit needs.
    fn with_passes<'e, T: Real, W: Real>(
        self,
        equations: &'e Equations<'e, W>,
        start: Start<'e, W>,
        data: &mut Reader<'_, T>,
    ) -> Result<Option<Candidate<'e, W>>> {
        let (Self { queue, options, .. }, goal) = (self, self.options.goal::<T>());
        let (rows, inverse_error, turn) = match &start {
            Start::Solved(fit) => (fit.diagnostics.rows, fit.diagnostics.inverse_error, 0.0),
            Start::Decomposed(spectrum) => (spectrum.rows(), spectrum.inverse_error(), spectrum.null_space_error()),
        };
        let is_small =
            options.digits.is_none() && rows as f64 * (equations.moments.width() as f64).powi(2) <= SMALL_WORK;
        // A second Gram matrix is due if the inverse is too rough for refinement, the null space or a small fit's
        // standard errors.
        let allowed = if is_small { 10.0 * goal.tolerance } else { MAX_CONTRACTION };
        let is_rough = inverse_error > allowed || !goal.is_met(turn / SAFETY, turn);
        let is_due = options.rung.map_or(is_rough, |rung| rung == Rung::SecondGram);
        // Where it costs little or was asked for, every direction is measured again and not just the weak ones.
        let measures_all = is_small || options.rung.is_some();

        let fit = match start {
            Start::Solved(fit) if !self.sums_serve::<T, W>(&fit) => None,
            Start::Solved(fit) if !is_due => Some(fit),
            Start::Solved(fit) if measures_all || options.solver == Solver::Cholesky => {
                Some(fit.whitened_by_cholesky(queue, data)?)
            }
            Start::Solved(_) => {
                self.with_second_gram(equations, self.spectrum(equations, rows)?, measures_all, data)?
            }
            Start::Decomposed(first) if is_due => self.with_second_gram(equations, first, measures_all, data)?,
            Start::Decomposed(first) => self.with_rank_settled(equations, first, measures_all, data)?,
        };
        let Some(mut fit) = fit else { return Ok(None) };

        let Diagnostics { error, squares_error, .. } = fit.diagnostics;
        let is_short = is_small || !goal.is_met(error, SAFETY * error) || squares_error > goal.of_squares();
        if fit.rung == Rung::SecondGram || options.rung.map_or(is_short, |rung| rung >= Rung::Refined) {
            fit.refine(queue, data, goal.of_refinement(measures_all))?;
        }
        Ok(Some(fit))
    }

    /// The spectral solve, or one from a second Gram matrix if a dropped direction proves real.
    fn with_rank_settled<'e, T: Real, W: Real>(
        self,
        equations: &'e Equations<'e, W>,
        first: Spectrum<W>,
        measures_all: bool,
        data: &mut Reader<'_, T>,
    ) -> Result<Option<Candidate<'e, W>>> {
        let (queue, settles) = (self.queue, self.options.rung.is_none() && first.is_rank_in_doubt());
        // The device makes this pass while the host launches the solve.
        let check = if settles { DependencyCheck::start(queue, equations, &first, data)? } else { None };
        let fit = Candidate::spectral(queue, equations, &first)?;
        if !self.sums_serve::<T, W>(&fit) {
            return Ok(None);
        }
        if settles && !check.map_or(Ok(false), |check| check.confirms(queue, &first))? {
            let second = SecondGram::new(queue, equations, &first, measures_all, data)?;
            if second.restores_any(queue, &first)? {
                drop(fit);
                // Compensated sums leave the verdict on such a direction to wide ones.
                let is_wide = self.summation == Summation::Wide;
                return is_wide.then(|| Candidate::of_second_gram(queue, equations, first, second, data)).transpose();
            }
        }
        Ok(Some(Candidate { is_rank_in_doubt: fit.is_rank_in_doubt && !settles, ..fit }))
    }

    /// The solve from a second Gram matrix, which only wide sums are worth.
    fn with_second_gram<'e, T: Real, W: Real>(
        self,
        equations: &'e Equations<'e, W>,
        first: Spectrum<W>,
        measures_all: bool,
        data: &mut Reader<'_, T>,
    ) -> Result<Option<Candidate<'e, W>>> {
        if self.summation == Summation::Compensated {
            return Ok(None);
        }
        let second = SecondGram::new(self.queue, equations, &first, measures_all, data)?;
        Candidate::of_second_gram(self.queue, equations, first, second, data).map(Some)
    }

    fn finish<T: Real, W: Real>(self, fit: Candidate<'_, W>, path: Option<RidgePath>) -> Result<LinearModel<T>> {
        let (Diagnostics { rows, rank, condition, narrowing_error, .. }, equations) =
            (fit.diagnostics, fit.solution.equations);
        let (inference, underflow_error) = Inference::classical::<T, W>(self.queue, &fit)?;
        // The penalty is rounded once, which the solution feels as it would any rounding of the data.
        let rounding = T::epsilon().into_f64() * if equations.alpha > 0.0 { SAFETY } else { 1.0 };
        let doubt = if fit.is_rank_in_doubt { DOUBTFUL_ERROR } else { 0.0 };
        let errors = [fit.error, fit.lasting_error, narrowing_error, underflow_error, doubt];
        let error = errors.into_iter().fold(rounding, f64::max);
        // The bound on plain sums allows for their errors all pulling one way, and holds however large it is.
        let most_trusted = if fit.rung == Rung::OnePassF32 { DOUBTFUL_ERROR } else { MOST_TRUSTED_ERROR };
        let outcome = Outcome {
            has_intercept: equations.centred,
            rows,
            solver: fit.solution.factor.solver(),
            rank,
            is_rank_in_doubt: fit.is_rank_in_doubt,
            condition,
            rung: fit.rung,
            digits: if error < most_trusted { -error.log10() } else { 0.0 },
            alpha: self.options.alphas.as_ref().map(|_| equations.alpha),
            path,
        };
        LinearModel::new(inference, outcome, None, Labels::default()).checked(self.queue.site())
    }
}

/// A fit from plain sums with the bounds that those deserve, and the error to expect of it.
///
/// The diagnostics take every sum to be off by f32's ε. In truth the runs' errors average out, but for the drift that
/// was measured.
fn as_plain<W>(fit: Candidate<'_, W>) -> (Candidate<'_, W>, f64) {
    /// The rows in the longest run.
    const RUN: f64 = 256.0;

    let Diagnostics { rows, error, sum_error, condition, .. } = fit.diagnostics;
    let (averaged, bias) = ((RUN / rows as f64).sqrt().min(1.0) * error, 2.0 * sum_error * condition.max(1.0).powi(2));
    let error = fit.error.min(SAFETY * averaged + bias);
    (Candidate { error, contraction: bias, rung: Rung::OnePassF32, ..fit }, averaged + bias)
}
