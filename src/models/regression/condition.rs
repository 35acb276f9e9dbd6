//! The two eigenvalues that a condition number is estimated from.

use crate::array::{MatRef, Matrix, Real, Vector};
use crate::error::Result;
use crate::kernels::diagnosis::Program;
use crate::kernels::shared::{POWER_ROWS, POWER_STEPS};
use crate::runtime::{Event, Queue};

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
    let power = Program::new(queue, &[])?.largest_eigenvalues(0, &a, &inverse, &mut vectors, &mut largest);
    let found = power.run_steps(queue, 0..steps, |_| 2 * n.div_ceil(POWER_ROWS), &[ready])?;
    Ok((largest, found))
}
