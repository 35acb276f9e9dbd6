//! Choosing the arithmetic of a fit's first pass: the cheapest that loses no digit.

use super::absorb::Absorbed;
use super::candidate::Candidate;
use super::equations::Equations;
use super::kinds::{Rung, Solver};
use super::ladder::Ladder;
use super::model::LinearModel;
use super::options::LinearRegression;
use crate::array::Real;
use crate::blas::Summation;
use crate::error::{Error, Result};
use crate::models::inference::Covariance;
use crate::runtime::Queue;
use crate::stats::{Batch, Method, Reader, State};

/// From this many products in the Gram matrix, plain sums save enough time to be worth their error.
const PLAIN_WORK: f64 = 1e8;
/// From this many for each core, a pass that is wasted costs more than a trial on a sample.
const SAMPLED_WORK: f64 = 5e7;
/// A sample has this many rows for each feature, which overstates κ² by a factor of about two. The data must have this
/// many such samples, or four for each core, before the sample's solve is cheap beside the pass.
const SAMPLE_ROWS: usize = 32;
const LEAST_SAMPLES: usize = 16;
const SAMPLE_MARGIN: f64 = 3.0;
/// Up to this many features, launches are much of a fit's time, so the first try goes without an audit.
const MOST_UNAUDITED: usize = 64;

/// The model of `data`, and the moments of its rows. `whole` is the data, if it is one batch.
pub(super) fn fit<T: Real, W: Real>(
    queue: &Queue,
    options: &LinearRegression,
    (data, whole): (&mut Reader<'_, T>, Option<&Batch<'_, T>>),
    keeps_moments: bool,
) -> Result<(LinearModel<T>, State<W>)> {
    let (mut ladder, moments, audits) = first_moments::<T, W>(queue, options, (data, whole), keeps_moments)?;
    if data.extras().has_offset {
        return Err(queue.site().invalid("least squares takes no offset; subtract it from the target"));
    }
    let kind = options.covariance.unwrap_or_default().of(data, options.is_penalised(), queue.site())?;
    ladder.keeps_root =
        kind != Covariance::Classical || data.extras().factors > 0 || options.keeps_root(ladder.features);
    let add_errors = |model: &mut LinearModel<T>, data: &mut Reader<'_, T>, absorbed| match kind {
        Covariance::Classical => Ok(()),
        _ => model.add_errors::<W>(queue, data, kind, absorbed),
    };
    if data.extras().factors == 0 {
        let (mut model, moments) = climb(ladder, data, moments, audits)?;
        return add_errors(&mut model, data, None).map(|()| (model, moments));
    }
    let (absorbed, options) = (Absorbed::new(queue, options, &moments, data)?, &options.clone().intercept(true));
    let ladder = Ladder { options, absorption: Some(&absorbed.absorption), ..ladder };
    let demeaned = data.moments::<W>(queue, ladder.summation)?;
    let (mut model, _) = climb(ladder, data, demeaned, true)?;
    add_errors(&mut model, data, Some(absorbed.counted))?;
    Ok((absorbed.restore(queue, model)?, moments))
}

/// The ladder to climb from them, and whether they were audited.
pub(super) fn first_moments<'a, T: Real, W: Real>(
    queue: &'a Queue,
    options: &'a LinearRegression,
    (data, whole): (&mut Reader<'_, T>, Option<&Batch<'_, T>>),
    keeps_moments: bool,
) -> Result<(Ladder<'a>, State<W>, bool)> {
    let summation = Summation::Plain;
    let mut ladder =
        Ladder { queue, options, features: 0, summation, keeps_moments, keeps_root: false, absorption: None };
    let is_forced = options.rung == Some(Rung::OnePassF32) && Summation::Plain.on::<T>(queue) == Summation::Plain;
    let whole = whole.filter(|batch| batch.extras().factors == 0);
    if !is_forced && !whole.map_or(Ok(false), |batch| plain_sums_promise::<T, W>(ladder, batch))? {
        ladder.summation = data.careful_summation(queue, options.digits)?;
    }
    let audits = whole.is_none_or(|batch| batch.widths().0 > MOST_UNAUDITED);
    let moments = data.moments::<W>(queue, Method { summation: ladder.summation, audits })?;
    Ok((Ladder { features: data.features(), ..ladder }, moments, audits))
}

/// Sums the `moments` again, with more care, until they serve.
pub(super) fn climb<T: Real, W: Real>(
    mut ladder: Ladder<'_>,
    data: &mut Reader<'_, T>,
    mut moments: State<W>,
    mut audits: bool,
) -> Result<(LinearModel<T>, State<W>)> {
    let Ladder { queue, options, .. } = ladder;
    loop {
        match ladder.solve(&moments, data.can_rewind.then_some(&mut *data)) {
            Ok(Some(model)) => return Ok((model, moments)),
            Ok(None) if ladder.summation == Summation::Plain => {
                ladder.summation = data.careful_summation(queue, options.digits)?
            }
            Ok(None) => ladder.summation = Summation::Wide,
            Err(Error::NonFinite { .. }) if !audits => audits = true,
            Err(error) => return Err(error),
        }
        drop(moments);
        moments = data.moments::<W>(queue, Method { summation: ladder.summation, audits })?;
    }
}

fn plain_sums_promise<T: Real, W: Real>(ladder: Ladder<'_>, batch: &Batch<'_, T>) -> Result<bool> {
    let (Ladder { queue, options, .. }, (features, _)) = (ladder, batch.widths());
    let is_ordinary = options.rung.is_none()
        && !options.covariance.is_some_and(Covariance::needs_leverage)
        && options.solver != Solver::Spectral
        && !options.is_non_negative
        && options.alphas.as_ref().is_none_or(|alphas| alphas.len() == 1);
    let (work, cores) = (batch.len() as f64 * (features as f64).powi(2), queue.capabilities().cores);
    if !(is_ordinary && work >= PLAIN_WORK && Summation::plain_is_faster::<T>(queue)) {
        return Ok(false);
    }
    let step = batch.len() / (SAMPLE_ROWS * features.max(64));
    let tries_sample = work >= SAMPLED_WORK * cores as f64 && step >= LEAST_SAMPLES.max(4 * cores);
    if ladder.refines_plain_sums() || !tries_sample {
        return Ok(true);
    }
    // The pass over all of the rows will meet any fault that the sample has, and place it better.
    sample_suits::<T, W>(ladder, batch, step)
        .or_else(|error| if matches!(error, Error::Cancelled { .. }) { Err(error) } else { Ok(true) })
}

/// Whether every `step`th row is conditioned well enough, and leaves enough unexplained, for plain sums to serve.
fn sample_suits<T: Real, W: Real>(ladder: Ladder<'_>, batch: &Batch<'_, T>, step: usize) -> Result<bool> {
    let (Ladder { queue, options, .. }, goal) = (ladder, ladder.options.goal::<T>());
    let moments = Reader::of_batch(batch.every(step, queue.site())?)
        .taking_extras()
        .moments::<W>(queue, Method { summation: Summation::Plain, audits: false })?;
    let alpha = options.alphas.as_ref().map_or(0.0, |alphas| alphas[0] / step as f64);
    let equations = Equations::new::<T>(queue, &moments, batch.widths().0, options.intercept, alpha)?;
    let found = Candidate::cholesky(queue, &equations)?.diagnostics;
    let bias = 2.0 * T::epsilon().into_f64() * found.condition.powi(2);
    Ok(found.is_sound
        && bias <= SAMPLE_MARGIN * goal.tolerance
        && found.squares_error <= SAMPLE_MARGIN * goal.of_squares())
}
