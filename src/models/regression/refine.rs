//! Correcting a solution from its residuals, with the inverse that it already has.

use super::equations::Equations;
use super::solution::Solution;
use crate::array::{MatRef, Matrix, Real, Tiles};
use crate::blas::gemm;
use crate::error::Result;
use crate::runtime::{Event, Launch, Queue, programs};
use crate::stats::{Reader, Rows};

/// Rows that one work-item sums, as in cl_kernels/models/regression/residuals.cl.
const SEGMENT: usize = 256;
/// What a pass may hold for the rows in hand.
pub(super) const PART_BYTES: usize = 32 << 20;
const MAX_STEPS: usize = 10;
/// A first guess can be so far off that this many steps pass before their sizes say anything.
const SETTLING_STEPS: usize = 2;

/// Starts a launch of a kernel that reads data of type `T`.
pub(super) fn kernel<T: Real, W: Real>(queue: &Queue, name: &'static str) -> Result<Launch<'static>> {
    queue.kernel_with::<W>(
        programs::REFINE,
        name,
        &[("DATA_BITS", 8 * size_of::<T>()), ("WIDE_BITS", 8 * size_of::<W>())],
    )
}

/// `y − intercept − x·slopes` in the units of the moments, as a high and a low part. If `y` has no columns it
/// counts as zero, and there is no low part. `terms` lists the slopes that count, or is empty if all do.
pub(super) fn residuals<T: Real, W: Real>(
    queue: &Queue,
    equations: &Equations<'_, W>,
    (x, y): (MatRef<'_, T>, MatRef<'_, T>),
    (slopes, terms): (&Matrix<W>, &Matrix<i32>),
    ready: &Event,
) -> Result<([Matrix<W>; 2], Event)> {
    let matrix = |cols| Matrix::workspace(queue, x.nrows(), cols, &[ready]);
    let (mut high, mut low) = (matrix(slopes.ncols())?, matrix(y.ncols())?);
    let (tiles, count) = Tiles::one_each(high.shape(), queue.group_size());
    let take =
        kernel::<T, W>(queue, "take_residuals")?.bytes(tiles).read(&x).read(&y).read(&equations.columns).read(slopes);
    let taken = take.read(terms).write(&mut high).write(&mut low).run(queue, count, &[ready])?;
    Ok(([high, low], taken))
}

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
    let (entries, mut done) = ((features + 2) * targets, solution.ready.clone());
    let matrix = |rows| Matrix::<W>::workspace(queue, rows, targets, &[&solution.ready]);
    let (mut gradient, mut sides, mut whitened) = (matrix(2 * (features + 2))?, matrix(features)?, matrix(features)?);

    let all_terms = Matrix::workspace(queue, 0, 0, &[&solution.ready])?;
    let row_bytes = 2 * size_of::<W>() * (targets + entries.div_ceil(SEGMENT));
    data.pass(queue, (PART_BYTES / row_bytes).max(SEGMENT), |first_row, Rows { x, y, weights }, ready| {
        let ready = Event::join([ready, &done])?;
        let ([high, low], taken) = residuals(queue, equations, (x, y), (&solution.slopes, &all_terms), &ready)?;
        let (weights, segments) = (weights.map_or(x.block(..0, ..), Ok)?, x.nrows().div_ceil(SEGMENT));
        let mut parts = Matrix::<W>::workspace(queue, 2 * entries, segments, &[&ready])?;
        let multiply = kernel::<T, W>(queue, "gradient_parts")?
            .read(&x)
            .read(&weights)
            .read(&equations.columns)
            .read(&high)
            .read(&low);
        let multiplied = multiply.write(&mut parts).run_items(queue, entries * segments, &[&taken])?;
        let add = kernel::<T, W>(queue, "add_gradient")?.flag(first_row == 0).read(&parts);
        done = add.write(&mut gradient).run(queue, entries, &[&multiplied])?;
        Ok(done.clone())
    })?;

    let centre =
        kernel::<T, W>(queue, "gradient_sides")?.flag(equations.centred).equations(equations).read(&solution.slopes);
    let centred = centre.read(&gradient).write(&mut sides).run_items(queue, features * targets, &[&done])?;
    let root = solution.inverse.root()?;
    let projected = gemm(queue, W::ONE, root, &sides, W::ZERO, &mut whitened, &[&centred])?;
    solution.ready = gemm(queue, W::ONE, root.t(), &whitened, W::ZERO, &mut sides, &[&projected])?;
    solution.step(queue, whitened.view(), sides.view(), Some(gradient.view()))
}
