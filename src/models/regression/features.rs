//! What other models take from least squares: the features' units, rank and whitening.

use super::equations::Equations;
use super::first_pass::{climb, first_moments};
use super::ladder::Ladder;
use super::options::LinearRegression;
use crate::array::Real;
use crate::blas::Summation;
use crate::error::{Error, Result};
use crate::models::inference::Basis;
use crate::runtime::Queue;
use crate::stats::{Batch, Reader, State};

/// Any more would cost passes that only refine the coefficients.
const DIGITS: u32 = 2;

pub(crate) struct Features {
    pub basis: Basis,
    pub rows: usize,
    pub rank: usize,
    pub is_rank_in_doubt: bool,
    pub dependencies: Vec<Vec<usize>>,
    pub is_intercept_estimable: bool,
    pub condition: f64,
}

/// Unless they are to be `whitened`, there are only the units and the rows, for which any `moments` serve.
pub(crate) fn features_of<T: Real, W: Real>(
    queue: &Queue,
    (data, whole): (&mut Reader<'_, T>, Option<&Batch<'_, T>>),
    centred: bool,
    whitened: bool,
    moments: Option<State<W>>,
) -> Result<Features> {
    if !whitened {
        let moments = moments.map_or_else(|| data.moments(queue, Summation::Wide), Ok)?;
        let (count, rows) = (data.features(), moments.checked_rows(queue, data.features())?);
        let (mut scales, _) = Equations::new::<T>(queue, &moments, count, centred, 0.0)?.scales(queue)?;
        scales.truncate(count);
        let (basis, dependencies) = (Basis { scales, root: Vec::new() }, Vec::new());
        let features = Features {
            basis,
            rows,
            rank: count,
            is_rank_in_doubt: false,
            dependencies,
            is_intercept_estimable: true,
            condition: f64::NAN,
        };
        return if rows == 0 { Err(Error::NoRows { at: queue.site() }) } else { Ok(features) };
    }
    let options = &LinearRegression::new().intercept(centred).digits(DIGITS);
    let (ladder, moments, audits) = first_moments::<T, W>(queue, options, (data, whole), false)?;
    let (model, _) = climb(Ladder { keeps_root: true, ..ladder }, data, moments, audits)?;
    let (inference, outcome) = (model.inference, model.outcome);
    Ok(Features {
        basis: inference.design.expect("a new fit has one").basis,
        rows: outcome.rows,
        rank: outcome.rank,
        is_rank_in_doubt: outcome.is_rank_in_doubt,
        dependencies: inference.dependencies,
        is_intercept_estimable: inference.is_intercept_estimable,
        condition: outcome.condition,
    })
}
