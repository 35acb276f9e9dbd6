//! Correcting a solution from its residuals, with the inverse that it already has.

use super::residuals::{Gradient, Pairs, kernel};
use super::solution::Solution;
use crate::array::{Matrix, Real};
use crate::blas::gemm;
use crate::error::Result;
use crate::runtime::{Event, Queue};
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
    contraction: f64,
    goal: f64,
) -> Result<f64> {
    let mut last = f64::INFINITY;
    for step in 0..MAX_STEPS {
        correct(queue, solution, data)?;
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

/// One step: a pass for the gradient, and a solve.
fn correct<T: Real, W: Real>(queue: &Queue, solution: &mut Solution<'_, W>, data: &mut Reader<'_, T>) -> Result<()> {
    let (equations, features, targets) =
        (solution.equations, solution.equations.features(), solution.equations.targets());
    let task =
        Gradient { columns: equations.columns.share(), slopes: solution.slopes.share(), ready: solution.ready.clone() };
    let Pairs { pairs: gradient, ready } = data.sum(queue, &task)?;
    let done = Event::join([ready, task.ready])?;
    let matrix = || Matrix::<W>::workspace(queue, features, targets, &[&done]);
    let (mut sides, mut whitened) = (matrix()?, matrix()?);

    let centre =
        kernel::<T, W>(queue, "gradient_sides")?.flag(equations.centred).equations(equations).read(&solution.slopes);
    let centred = centre.read(&gradient).write(&mut sides).run_items(queue, features * targets, &[&done])?;
    let root = solution.inverse.root()?;
    let projected = gemm(queue, W::ONE, root, &sides, W::ZERO, &mut whitened, &[&centred])?;
    solution.ready = gemm(queue, W::ONE, root.t(), &whitened, W::ZERO, &mut sides, &[&projected])?;
    solution.step(queue, whitened.view(), sides.view(), Some(gradient.view()))
}
