//! The two eigenvalues that a condition number is estimated from.

use crate::array::{MatRef, Matrix, Real, Vector};
use crate::error::Result;
use crate::kernels::regression::Program;
use crate::kernels::shared::POWER_STEPS;
use crate::runtime::{Event, Queue};

/// Up to this many rows, one group takes every step sooner than several could be launched.
const ONE_GROUP_ROWS: usize = 128;

/// The largest eigenvalues of the contiguous, symmetric `a` and `inverse`, from below.
pub(super) fn largest_eigenvalues<W: Real>(
    queue: &Queue,
    a: MatRef<'_, W>,
    inverse: MatRef<'_, W>,
    ready: &Event,
) -> Result<(Vector<W>, Event)> {
    let (n, steps) = (a.nrows(), POWER_STEPS + 2);
    let (mut vectors, mut largest) =
        (Matrix::<W>::workspace(queue, n, 4, &[ready])?, Vector::workspace(queue, 2, &[ready])?);
    let (launches, down) = if n <= ONE_GROUP_ROWS { (1, n.next_power_of_two().max(16)) } else { (steps, 16) };
    let found = Program::new(queue, &[])?
        .largest_eigenvalues(0, (steps / launches) as i32, down as i32, &a, &inverse, &mut vectors, &mut largest)
        .run_steps(queue, 0..launches, |_| 2 * n.div_ceil(down).max(1), &[ready])?;
    Ok((largest, found))
}
