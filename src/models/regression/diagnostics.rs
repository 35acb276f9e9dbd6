//! How far a one-pass solution can be trusted.

use super::condition::largest_eigenvalues;
use super::solution::{Solution, worst};
use crate::array::Real;
use crate::error::{Error, Result};
use crate::kernels::diagnosis::Program;
use crate::kernels::shared::{Diagnosis, ONE_GROUP_POWER};
use crate::runtime::Queue;
use crate::stats::Conversions;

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
    /// The error from a change of 1 in the scaled right-hand side.
    pub side_gain: f64,
    /// The error from moving the feature of the largest unit by the scaled solution's norm, if the solve is spectral.
    pub unit_gain: f64,
    /// The error in the coefficients from narrowing the data to f32, which nothing mends.
    pub narrowing_error: f64,
    /// How many times a gradient's rounding is left in a correction.
    pub gradient_gain: f64,
    /// How many times the square of it is. The sums are centred only afterwards, so beside one very heavy row they
    /// cancel.
    pub cancellation: f64,
    /// The features that are not constant.
    pub varying: usize,
    /// Whether some rows are so light that a direction which only they show could pass for rounding.
    pub is_uneven: bool,
}

impl Diagnostics {
    /// Waits. Fails if the data was bad or had no rows.
    pub fn of<W: Real>(queue: &Queue, solution: &mut Solution<'_, W>) -> Result<Self> {
        let Solution { equations, factor, slopes, report, ready } = solution;
        let (equations, known_rank) = (*equations, factor.rank);
        let (features, targets, inverse) = (equations.features(), equations.targets(), factor.inverse()?);
        let a = equations.parts()?.0;
        let power = (features > ONE_GROUP_POWER).then(|| largest_eigenvalues(queue, a, inverse, ready)).transpose()?;
        let (largest, found) = power.as_ref().map_or((a.nothing(), &*ready), |(it, found)| (it.view().as_col(), found));
        let [progress, mut table] = report.records()?;
        let info = factor.info().unwrap_or(a.nothing());
        let diagnosed = Program::new(queue, &[])?
            .diagnose(
                known_rank.is_some(),
                equations.columns(),
                &a,
                &inverse,
                &largest,
                &info,
                &*slopes,
                &progress.view(),
                &mut table,
            )
            .run(queue, targets, &[found])?;
        let all = solution.read(queue, false, &diagnosed)?.diagnoses;

        let Diagnosis {
            sum_leak, data_leak, condition, varying, rows, failed, lightest, mean_weight, dominance, ..
        } = all[0];
        // f32 figures cannot count every row.
        let is_exact = failed == W::ZERO && size_of::<W>() == size_of::<f64>();
        let rows = if is_exact { rows.into_f64() as usize } else { equations.moments.checked_rows(queue, features)? };
        if rows == 0 {
            return Err(Error::NoRows { at: queue.site() });
        }
        let varying = varying.into_f64() as usize;
        let rank = known_rank.unwrap_or(varying);
        let is_invertible = failed == W::ZERO && data_leak < W::ONE && rank <= equations.max_rank(rows);
        let dominance = if equations.centred { dominance.into_f64() } else { 0.0 };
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
            side_gain: worst(all.iter().map(|it| it.side_gain)),
            unit_gain: worst(all.iter().map(|it| it.unit_gain)),
            narrowing_error: worst(all.iter().map(|it| narrowing_error(it, equations.moments.conversions))),
            gradient_gain: worst(all.iter().map(|it| it.gradient_error)) / equations.epsilon,
            cancellation: dominance * data_leak.into_f64() / equations.epsilon.powi(2),
            varying,
            is_uneven: lightest > W::ZERO && (lightest / mean_weight).into_f64() < equations.epsilon.powf(0.75),
        })
    }
}

/// Rounding acts on the coefficients as a change of scale, if the values are few, and as noise.
fn narrowing_error<W: Real>(found: &Diagnosis<W>, Conversions { features, targets, weights }: Conversions) -> f64 {
    let is_normal = found.lightest.into_f64() >= f32::MIN_POSITIVE.into();
    let sizes = [
        (features, found.data_leak.into_f64().sqrt()),
        (targets, found.target_noise.into_f64()),
        (weights, if is_normal { f32::EPSILON.into() } else { f64::INFINITY }),
    ];
    let narrowed = sizes.into_iter().filter(|(conversion, _)| conversion.is_narrowed);
    narrowed.map(|(_, spacing)| spacing / 2.0 * (1.0 + found.noise_gain.into_f64())).sum()
}
