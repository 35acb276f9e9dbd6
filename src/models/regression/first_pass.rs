//! Choosing the arithmetic of a fit's first pass: the cheapest that loses no digit.

use super::candidate::Candidate;
use super::equations::Equations;
use super::kinds::{Rung, Solver};
use super::ladder::Ladder;
use super::model::LinearModel;
use super::options::LinearRegression;
use crate::array::Real;
use crate::blas::Summation;
use crate::error::{Error, Result};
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

/// The model of `data`, and the moments that it came from. `whole` is the data, if it is one batch.
pub(super) fn fit<T: Real, W: Real>(
    queue: &Queue,
    options: &LinearRegression,
    (mut data, whole): (Reader<'_, T>, Option<&Batch<'_, T>>),
    keeps_moments: bool,
) -> Result<(LinearModel<T>, State<W>)> {
    let mut ladder = Ladder { queue, options, features: 0, summation: Summation::Plain, keeps_moments };
    let is_forced = options.rung == Some(Rung::OnePassF32) && Summation::Plain.on::<T>(queue) == Summation::Plain;
    if !is_forced && !whole.map_or(Ok(false), |batch| plain_sums_promise::<T, W>(ladder, batch))? {
        ladder.summation = data.careful_summation(queue, options.digits)?;
    }
    let mut audits = whole.is_none_or(|batch| batch.widths().0 > MOST_UNAUDITED);
    loop {
        let moments = data.moments::<W>(queue, Method { summation: ladder.summation, audits })?;
        ladder.features = data.features();
        match ladder.climb(&moments, data.can_rewind.then_some(&mut data)) {
            Ok(Some(model)) => return Ok((model, moments)),
            Ok(None) => {}
            Err(Error::NonFinite { .. }) if !audits => {
                audits = true;
                continue;
            }
            Err(error) => return Err(error),
        }
        let was_plain = ladder.summation == Summation::Plain;
        ladder.summation = if was_plain { data.careful_summation(queue, options.digits)? } else { Summation::Wide };
    }
}

fn plain_sums_promise<T: Real, W: Real>(ladder: Ladder<'_>, batch: &Batch<'_, T>) -> Result<bool> {
    let (Ladder { queue, options, .. }, (features, _)) = (ladder, batch.widths());
    let is_ordinary = options.rung.is_none()
        && options.solver != Solver::Spectral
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
        .moments::<W>(queue, Method { summation: Summation::Plain, audits: false })?;
    let alpha = options.alphas.as_ref().map_or(0.0, |alphas| alphas[0] / step as f64);
    let equations = Equations::new::<T>(queue, &moments, batch.widths().0, options.intercept, alpha)?;
    let found = Candidate::cholesky(queue, &equations)?.diagnostics;
    let bias = 2.0 * T::epsilon().into_f64() * found.condition.powi(2);
    Ok(found.is_sound
        && bias <= SAMPLE_MARGIN * goal.tolerance
        && found.squares_error <= SAMPLE_MARGIN * goal.of_squares())
}
