//! Correcting a solution from its residuals, with the inverse that it already has.

use super::gradient::{Gradient, Precision};
use super::solution::Solution;
use crate::array::Real;
use crate::error::Result;
use crate::runtime::Queue;
use crate::stats::Reader;

const MAX_STEPS: usize = 10;
/// A first guess can be so far off that this many steps pass before their sizes say anything.
const SETTLING_STEPS: usize = 2;

/// Corrects `solution` until its relative error is below `goal` or stops falling, and gives that error. Each step
/// shrinks the error by the factor `contraction` or better.
pub(super) fn refine<T: Real, W: Real>(
    queue: &Queue,
    solution: &mut Solution<'_, W>,
    data: &mut Reader<'_, T>,
    precision: Precision,
    contraction: f64,
    goal: f64,
) -> Result<f64> {
    let mut last = f64::INFINITY;
    for step in 0..MAX_STEPS {
        let pass = Gradient::new(solution.equations, &solution.slopes, precision, &solution.ready);
        let (gradient, sides, summed) = pass.sides(queue, solution.equations, data)?;
        solution.correct(queue, &gradient, &sides, &summed)?;
        let size = solution.last_step(queue)?;
        if size * contraction.min(1.0) <= goal {
            return Ok(size * contraction.min(1.0));
        }
        if size.is_infinite() || (step >= SETTLING_STEPS && size > last / 2.0) {
            return Ok(size);
        }
        last = size;
    }
    Ok(last)
}
