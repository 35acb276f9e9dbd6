//! The eigenpairs of a positive semidefinite matrix whose rows are in unlike units.

use super::program::program;
use super::small::eigenpairs;
use crate::array::{AsMatMut, MatRef, Matrix, Real, Tiles, Vector};
use crate::error::{Error, Result};
use crate::kernels::graded::Program;
use crate::kernels::shared::MOST_JACOBI_SWEEPS;
use crate::ops::fold::{Combine, Fold, Term};
use crate::runtime::{Event, Queue};

/// Ascending eigenvalues and their vectors. The value of v is right to a few ε times `norm` times `Σ vⱼ²·Aⱼⱼ`.
pub(crate) struct Graded<T> {
    pub values: Vector<T>,
    pub vectors: Matrix<T>,
    /// The 2-norm of A at unit diagonal.
    pub norm: f64,
    pub ready: Event,
}

impl<T: Real> Graded<T> {
    /// Decomposes `a`, which has both triangles and no entry far above 1. It waits for each sweep.
    pub fn new(queue: &Queue, a: MatRef<'_, T>, ready: &Event) -> Result<Self> {
        let (n, own, device) = (a.nrows(), Program::new(queue, &[])?, queue.capabilities());
        let (mut vectors, mut stack) =
            (Matrix::workspace(queue, n, n, &[ready])?, Matrix::padded_workspace(queue, 2 * n, n, &[ready])?);
        let (tiles, count) = Tiles::cover((n, n), true, queue.group_size());
        let equilibrated = own.equilibrate(tiles, &a, &mut vectors).run(queue, count, &[ready])?;
        let (mut values, basis, decomposed) = eigenpairs(queue, vectors.view(), &equilibrated)?;
        let mut done = own.stack_root(tiles, &a, &values, &basis, &mut stack).run(queue, count, &[&decomposed])?;
        let norm = values.get(queue, n - 1, &[&done])?.into_f64();

        let groups = if device.is_serial() { (n / 64).clamp(1, device.cores) } else { (n / 2).max(1) };
        let (rounds, mut turned) =
            (if n > 1 { n.next_multiple_of(2) - 1 } else { 0 }, Vector::workspace(queue, groups, &[ready])?);
        for sweep in 0.. {
            let cleared = turned.zero(queue, &[&done])?;
            done = own.turn_pairs(0, &mut stack, &mut turned).run_steps(queue, 0..rounds, |_| groups, &[&cleared])?;
            if turned.to_ndarray(queue, &[&done])?.iter().all(|&any| any == T::ZERO) {
                break;
            }
            if sweep == MOST_JACOBI_SWEEPS {
                return Err(Error::NotConverged {
                    message: "Jacobi's rotations did not converge".into(),
                    at: queue.site(),
                });
            }
        }
        let ((root, rotations), mut squares) = (stack.view().split_at_row(n)?, Vector::workspace(queue, n, &[ready])?);
        let summed = Fold::new(Term::Square, Combine::Sum).columns(queue, root, squares.as_mat_mut(), &[&done])?;
        let ready =
            program(queue)?.sort_pairs(&squares, &rotations, &mut values, &mut vectors).run(queue, n, &[&summed])?;
        Ok(Self { values, vectors, norm, ready })
    }
}
