//! How far a one-pass solution can be trusted.

use super::condition::largest_eigenvalues;
use super::solution::{Solution, worst};
use crate::array::{Matrix, Real};
use crate::error::{Error, Result};
use crate::kernels::Record;
use crate::kernels::regression::Program;
use crate::kernels::shared::{Diagnosis, ONE_GROUP_POWER};
use crate::runtime::Queue;

/// What the ladder decides by. Errors are relative, and those of the worst target.
#[derive(Clone, Copy)]
pub(super) struct Diagnostics {
    pub rows: usize,
    pub rank: usize,
    pub condition: f64,
    /// Whether the inverse exists, and keeps no direction that is within the rounding of the data.
    pub is_invertible: bool,
    /// Whether none is at its whole noise floor N either: Σ N_j·(A⁻¹)_jj < 1. A threshold on the pivots alone cannot
    /// tell collinear features from merely correlated ones.
    pub is_sound: bool,
    /// The part of that sum that comes from rounding the sums. It bounds the inverse's error.
    pub inverse_error: f64,
    /// The errors to expect in the coefficients, and in the residual sum of squares.
    pub error: f64,
    pub squares_error: f64,
    /// The largest error of any column's sums.
    pub sum_error: f64,
}

impl Diagnostics {
    /// Waits. Fails if the data was bad or had no rows.
    pub fn of<W: Real>(queue: &Queue, solution: &Solution<'_, W>) -> Result<Self> {
        let Solution { equations, factor, slopes, progress, ready } = solution;
        let (features, targets, inverse) = (equations.features(), equations.targets(), factor.inverse()?);
        let a = equations.parts()?.0;
        let power = (features > ONE_GROUP_POWER).then(|| largest_eigenvalues(queue, a, inverse, ready)).transpose()?;
        let (largest, found) = power.as_ref().map_or((a.nothing(), ready), |(it, found)| (it.view().as_col(), found));
        let mut table = Matrix::workspace(queue, Diagnosis::<W>::LEN, targets, &[ready])?;
        let info = factor.info().unwrap_or(a.nothing());
        let diagnosed = Program::new(queue, &[])?
            .diagnose(equations.columns(), &a, &inverse, &largest, &info, slopes, progress, &mut table)
            .run(queue, targets, &[found])?;
        let all = Diagnosis::in_columns(table.to_ndarray(queue, &[&diagnosed])?.view());

        let Diagnosis { sum_leak, data_leak, condition, varying, rows, failed, .. } = all[0];
        // f32 figures cannot count every row.
        let is_exact = failed == W::ZERO && size_of::<W>() == size_of::<f64>();
        let rows = if is_exact { rows.into_f64() as usize } else { equations.moments.checked_rows(queue, features)? };
        if rows == 0 {
            return Err(Error::NoRows { at: queue.site() });
        }
        let rank = factor.rank.unwrap_or(varying.into_f64() as usize);
        let is_invertible = failed == W::ZERO && data_leak < W::ONE && rank <= equations.max_rank(rows);
        Ok(Self {
            rows,
            rank,
            // The power method comes up from below, and κ is never under 1. With no direction at all it stays NaN.
            condition: condition.into_f64().clamp(1.0, f64::INFINITY),
            is_invertible,
            is_sound: is_invertible && sum_leak + data_leak < W::ONE,
            inverse_error: sum_leak.into_f64(),
            error: worst(all.iter().map(|it| it.error)),
            squares_error: worst(all.iter().map(|it| it.squares_error)),
            sum_error: worst(all.iter().map(|it| it.sum_error)),
        })
    }
}
