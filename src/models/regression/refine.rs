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

/// What to expect of the steps.
#[derive(Clone, Copy)]
pub(super) struct Pace {
    /// Each shrinks the error by this factor or better, but may leave `echo` times the step before it.
    pub contraction: f64,
    pub echo: f64,
    /// Whether the solution may have no digit at all, so that only a second step can show what the first left.
    pub starts_as_noise: bool,
}

/// Corrects `solution` until its relative error is below `goal` or stops falling. Gives that error, and how many times
/// smaller the solution may have become.
pub(super) fn refine<T: Real, W: Real>(
    queue: &Queue,
    solution: &mut Solution<'_, W>,
    data: &mut Reader<'_, T>,
    precision: Precision,
    Pace { contraction, echo, starts_as_noise }: Pace,
    goal: f64,
) -> Result<(f64, f64)> {
    let (mut last, mut shrinkage) = (f64::INFINITY, 1.0);
    for step in 0..MAX_STEPS {
        let pass = Gradient::new(solution.equations, &solution.slopes, precision, &solution.ready);
        let (gradient, sides, summed) = pass.sides(queue, solution.equations, data)?;
        solution.correct(queue, &gradient, &sides, &summed)?;
        let size = solution.last_step(queue)?;
        shrinkage *= size.max(1.0);
        let left = (size * contraction.min(1.0)).max(echo * if step == 0 { 1.0 } else { last });
        if left <= goal && (step > 0 || !starts_as_noise) {
            return Ok((left, shrinkage));
        }
        if size.is_infinite() || (step >= SETTLING_STEPS && size > last / 2.0) {
            return Ok((size, shrinkage));
        }
        last = size;
    }
    Ok((last, shrinkage))
}
