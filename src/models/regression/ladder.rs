//! The precision ladder: how far a fit goes beyond one pass, and how many digits it then has.

use super::equations::Equations;
use super::inverse::Inverse;
use super::refine::refine;
use super::ridge_path::RidgePath;
use super::solution::{Report, Solution};
use super::spectrum::Spectrum;
use super::whiten::gram_along;
use super::{LinearModel, LinearRegression, Rung, Solver};
use crate::array::Real;
use crate::error::{Error, Result};
use crate::runtime::{Queue, Variant};
use crate::stats::{Batch, Reader, State};

/// Below this many products in the Gram matrix, another pass costs nothing that anyone would notice.
const SMALL_WORK: f64 = 1e6;
/// From this many, f32 runs save enough time to be worth their error.
const F32_RUNS_WORK: f64 = 1e8;
/// The true error has been seen at up to three times its estimate.
const SAFETY: f64 = 4.0;
/// One pass must leave the residual sum of squares this accurate, which it cannot when R² is near 1.
const SQUARES_TOLERANCE: f64 = 1e-3;
/// Refinement is slow with an inverse less accurate than this.
const MAX_CONTRACTION: f64 = 1e-2;

/// The estimated relative error above which a fit of `T` data climbs.
fn tolerance<T>() -> f64 {
    if size_of::<T>() == size_of::<f64>() { 1e-12 } else { 1e-6 }
}

pub(super) fn f32_runs_pay<T: Real>(queue: &Queue, batch: &Batch<'_, T>) -> bool {
    let work = batch.len() as f64 * (batch.widths().0 as f64).powi(2);
    queue.variant() != Variant::NvidiaMma && !batch.is_weighted() && work >= F32_RUNS_WORK
}

/// The model from moments that were summed in f32 runs, if it is accurate enough or that rung is fixed.
pub(super) fn try_f32_runs<T: Real>(
    queue: &Queue,
    options: &LinearRegression,
    moments: &State<f64>,
    features: usize,
) -> Result<Option<LinearModel<T>>> {
    /// The rows in the longest run.
    const RUN: f64 = 256.0;

    let is_fixed = options.rung.is_some();
    let (path, alpha) = choose_alpha::<T, f64>(queue, options, moments, features)?;
    let (equations, inverse) = Equations::new::<T>(queue, moments, features, options.intercept, alpha)?;
    let mut fit = match is_fixed {
        true => Fit::one_pass::<T>(queue, options.solver, &equations, inverse)?,
        false => Fit::cholesky::<T>(queue, &equations, inverse)?,
    };
    // The estimate takes every sum to be off by f32's ε. In truth the runs' errors average out, but for the drift that
    // was measured.
    let Report { record, error, squares_error, sum_error, is_sound, .. } = &fit.report;
    let averaged = (RUN / record.rows as f64).sqrt().min(1.0) * error;
    let bias = 2.0 * sum_error * record.condition.max(1.0).powi(2);
    let is_enough = *is_sound && averaged + bias <= tolerance::<T>() && *squares_error <= SQUARES_TOLERANCE;
    if !is_fixed && !is_enough {
        return Ok(None);
    }
    (fit.error, fit.rung) = (fit.error.min(SAFETY * averaged + bias), Rung::OnePassF32);
    fit.into_model(queue, options, path).map(Some)
}

/// The model from `moments`, with further passes over `data` if it can be read again and they are called for.
pub(super) fn climb<T: Real, W: Real>(
    queue: &Queue,
    options: &LinearRegression,
    moments: &State<W>,
    features: usize,
    data: Option<&mut Reader<'_, T>>,
) -> Result<LinearModel<T>> {
    if data.is_none() && options.rung > Some(Rung::OnePass) {
        return Err(queue
            .site()
            .invalid("that rung reads the data again, which moments and streams cannot; leave the rung free"));
    }
    let (path, alpha) = choose_alpha::<T, W>(queue, options, moments, features)?;
    let (equations, inverse) = Equations::new::<T>(queue, moments, features, options.intercept, alpha)?;
    let mut fit = Fit::one_pass::<T>(queue, options.solver, &equations, inverse)?;
    let Some(data) = data else { return fit.into_model(queue, options, path) };

    let is_small = fit.report.record.rows as f64 * (moments.width() as f64).powi(2) <= SMALL_WORK;
    let rung = match options.rung {
        Some(rung) => rung,
        None if alpha == 0.0 && fit.needs_second_gram(queue, data, is_small)? => Rung::SecondGram,
        None if is_small || fit.report.error > tolerance::<T>() || fit.report.squares_error > SQUARES_TOLERANCE => {
            Rung::Refined
        }
        None => Rung::OnePass,
    };
    if rung == Rung::SecondGram && alpha == 0.0 {
        fit = fit.second_gram(queue, data)?;
    }
    if rung >= Rung::Refined {
        fit.refine(queue, data)?;
    }
    fit.into_model(queue, options, path)
}

/// The ridge path if there is a choice of penalties, and the penalty.
fn choose_alpha<T: Real, W: Real>(
    queue: &Queue,
    options: &LinearRegression,
    moments: &State<W>,
    features: usize,
) -> Result<(Option<RidgePath>, f64)> {
    match options.alphas.as_deref() {
        None => Ok((None, 0.0)),
        Some(&[alpha]) => Ok((None, alpha)),
        Some(alphas) => {
            let (equations, _) = Equations::new::<T>(queue, moments, features, options.intercept, 0.0)?;
            RidgePath::new(queue, &equations, alphas, options.weights_are_counts).map(|(path, best)| (Some(path), best))
        }
    }
}

/// A fit on its way up.
struct Fit<'a, W> {
    solution: Solution<'a, W>,
    report: Report,
    /// What the inverse came from, unless that was Cholesky.
    spectrum: Option<Spectrum<W>>,
    is_rank_in_doubt: bool,
    rung: Rung,
    /// Bounds on the coefficients' relative error, and on the factor by which a correction shrinks it.
    error: f64,
    contraction: f64,
}

impl<'a, W: Real> Fit<'a, W> {
    fn new((solution, report): (Solution<'a, W>, Report), spectrum: Option<Spectrum<W>>) -> Self {
        let (error, contraction) = (SAFETY * report.error, report.inverse_error);
        Self { solution, report, spectrum, is_rank_in_doubt: false, rung: Rung::OnePass, error, contraction }
    }

    fn cholesky<T: Real>(queue: &Queue, equations: &'a Equations<'a, W>, inverse: Inverse<W>) -> Result<Self> {
        let solution = Solution::new(queue, equations, inverse)?;
        let report = solution.report::<T>(queue)?;
        Ok(Self::new((solution, report), None))
    }

    /// Cholesky if it is sound and allowed, and the spectral solve otherwise.
    fn one_pass<T: Real>(
        queue: &Queue,
        solver: Solver,
        equations: &'a Equations<'a, W>,
        inverse: Inverse<W>,
    ) -> Result<Self> {
        let fit = Self::cholesky::<T>(queue, equations, inverse)?;
        let (rows, constants) = match (solver, fit.report.is_sound) {
            (Solver::Auto | Solver::Cholesky, true) => return Ok(fit),
            (Solver::Cholesky, false) => return Err(Error::Collinear { at: queue.site() }),
            _ => (fit.report.record.rows, fit.report.record.dependencies.len()),
        };
        drop(fit);
        let spectrum = Spectrum::new(queue, equations, rows)?;
        let is_rank_in_doubt = spectrum.is_rank_in_doubt(constants);
        Ok(Self { is_rank_in_doubt, ..Self::new(spectrum.solve::<T>(queue, equations)?, Some(spectrum)) })
    }

    /// How far the null space may be off, which no correction mends.
    fn null_space_error(&self) -> f64 {
        let is_deficient = |spectrum: &&Spectrum<W>| spectrum.rank() < self.solution.equations.features();
        self.spectrum.as_ref().filter(is_deficient).map_or(0.0, |spectrum| spectrum.turn() / 2.0)
    }

    /// Whether the inverse is too rough for refinement, the null space or a small fit's standard errors, or a pass
    /// shows that a dropped direction is real.
    fn needs_second_gram<T: Real>(&mut self, queue: &Queue, data: &mut Reader<'_, T>, is_small: bool) -> Result<bool> {
        let allowed = if is_small { 10.0 * tolerance::<T>() } else { MAX_CONTRACTION };
        if self.report.inverse_error > allowed || self.null_space_error() > SAFETY * tolerance::<T>() {
            return Ok(true);
        }
        let Some(spectrum) = self.spectrum.as_ref().filter(|_| self.is_rank_in_doubt) else { return Ok(false) };
        let (null, gathered) = spectrum.null_vectors(queue)?;
        // Any direction along which the data vanishes proves a dependency. Most involve a few features, so the
        // directions are tried without their noise first, which spares reading the rest.
        for noise in [W::from_f64(spectrum.null_vector_noise()), W::ZERO] {
            if self.is_rank_in_doubt {
                let (equations, directions) = (self.solution.equations, (null.view(), noise));
                let (products, summed) = gram_along(queue, equations, directions, W::ZERO, data, &gathered)?;
                let squares = products.view().diagonal().to_ndarray(queue, &[&summed])?;
                self.is_rank_in_doubt = spectrum.is_any_real(squares.mapv(W::into_f64));
            }
        }
        Ok(self.is_rank_in_doubt)
    }

    /// Whitens the data with what is known, and solves again from its Gram matrix, which is near the identity.
    fn second_gram<T: Real>(self, queue: &Queue, data: &mut Reader<'_, T>) -> Result<Self> {
        let Self { solution: Solution { equations, inverse, ready, .. }, spectrum, .. } = self;
        let (mut fit, turn) = match spectrum {
            None => {
                let (gram, summed) =
                    gram_along(queue, equations, (inverse.root()?.t(), W::ZERO), W::ONE, data, &ready)?;
                let inverse = Inverse::by_cholesky(queue, gram, inverse.whitened, &summed)?;
                (Self::cholesky::<T>(queue, equations, inverse)?, Spectrum::<W>::second_floor())
            }
            Some(first) => {
                drop(inverse);
                let (whitening, divided) = first.whitening(queue)?;
                let (gram, summed) = gram_along(queue, equations, (whitening.t(), W::ZERO), W::ZERO, data, &divided)?;
                let finer = first.refined(queue, equations, whitening.view(), gram, &summed)?;
                drop((first, whitening));
                let turn = finer.turn();
                (Self::new(finer.solve::<T>(queue, equations)?, Some(finer)), turn)
            }
        };
        (fit.rung, fit.contraction) = (Rung::SecondGram, turn * fit.report.record.condition.max(1.0));
        Ok(fit)
    }

    fn refine<T: Real>(&mut self, queue: &Queue, data: &mut Reader<'_, T>) -> Result<()> {
        // Far enough below the type's rounding in norm that the smaller coefficients are right too.
        let goal = T::epsilon().into_f64() / 1024.0;
        let error = refine(queue, &mut self.solution, data, self.contraction, goal)?;
        if error.is_finite() {
            self.error = SAFETY * error;
        }
        let refined = self.solution.report::<T>(queue)?.record;
        (self.report.record.targets, self.rung) = (refined.targets, self.rung.max(Rung::Refined));
        Ok(())
    }

    fn into_model<T: Real>(
        self,
        queue: &Queue,
        options: &LinearRegression,
        path: Option<RidgePath>,
    ) -> Result<LinearModel<T>> {
        let alpha = self.solution.equations.alpha;
        // The penalty is rounded once, which the solution feels as it would any rounding of the data.
        let rounding = T::epsilon().into_f64() * if alpha > 0.0 { SAFETY } else { 1.0 };
        let error = self.error.max(self.null_space_error()).max(rounding);
        let mut record = self.report.record;
        record.digits = -error.log10().min(0.0);
        (record.rung, record.is_rank_in_doubt) = (self.rung, self.is_rank_in_doubt);
        (record.alpha, record.path) = (options.alphas.as_ref().map(|_| alpha), path.map(|path| path.0));
        LinearModel::checked(record, queue.site())
    }
}
