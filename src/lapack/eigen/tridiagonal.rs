//! Householder reduction to tridiagonal form, and the way back.

use super::program::{held_side, program};
use crate::array::{AsMatMut, MatMut, Matrix, Real, Uplo, Vector};
use crate::blas::{Diag, gemm, syrk, trsm};
use crate::error::Result;
use crate::kernels::shared::{LEAF, Reduction, SQUARE, STEP_COLUMNS};
use crate::runtime::{Event, Queue};

/// A CPU's core takes at least this many in a step, or waking it costs more than it saves.
const CPU_COLUMNS: usize = 192;

/// `A = Q·T·Qᵀ`.
pub(super) struct Tridiagonal<T> {
    pub diagonal: Vector<T>,
    /// Element i joins rows i and i + 1. The last is zero.
    pub couplings: Vector<T>,
    /// Q is the product of `I − v·vᵀ` over the first n of these columns v, from left to right.
    reflectors: Matrix<T>,
}

impl<T: Real> Tridiagonal<T> {
    /// Reduces the matrix in all but the first column of `work`, which holds both of its triangles.
    pub fn reduce(queue: &Queue, mut work: Matrix<T>, ready: &Event) -> Result<(Self, Event)> {
        let (n, is_cpu, cores) = (work.nrows(), queue.capabilities().is_serial(), queue.capabilities().cores);
        let groups = |j: usize| {
            if is_cpu { ((n - j) / CPU_COLUMNS).clamp(1, cores) } else { (n - j - 1).div_ceil(STEP_COLUMNS) }
        };
        let shared_steps = n.saturating_sub(if is_cpu { 2 * CPU_COLUMNS } else { SQUARE * held_side(queue) });

        let vector = || Vector::<T>::workspace(queue, n, &[ready]);
        let (mut diagonal, mut couplings) = (vector()?, vector()?);
        let mut products = Matrix::<T>::workspace(queue, n, 2 + if is_cpu { 2 * groups(0) } else { 0 }, &[ready])?;
        let cleared = products.zero(queue, &[ready])?;
        let program = program(queue)?;
        let [work_view, products, diagonal_view, couplings_view] =
            [work.view_mut(), products.view_mut(), diagonal.as_mat_mut(), couplings.as_mat_mut()];
        let step = |j| Reduction {
            j,
            work: work_view.share(),
            products: products.share(),
            diagonal: diagonal_view.share(),
            couplings: couplings_view.share(),
        };
        let stepped = program.reduce_column(step(0)).run_steps(queue, 0..shared_steps, groups, &[&cleared])?;
        let reduced = program.reduce_rest(step(shared_steps)).run(queue, 1, &[&stepped])?;
        Ok((Self { diagonal, couplings, reflectors: work }, reduced))
    }

    /// `Z ← Q·Z`. The reflectors of a block V multiply to `I − V·S⁻¹·Vᵀ`, where S is the upper triangle of VᵀV with
    /// ones on its diagonal.
    pub fn transform_back(&self, queue: &Queue, mut z: MatMut<'_, T>, ready: &Event) -> Result<Event> {
        let n = z.nrows();
        let (mut s, mut y) =
            (Matrix::workspace(queue, LEAF, LEAF, &[ready])?, Matrix::workspace(queue, LEAF, n, &[ready])?);
        let mut applied = ready.clone();
        for first in (0..n).step_by(LEAF).rev() {
            let width = LEAF.min(n - first);
            let v = self.reflectors.view().block(first.., first..first + width)?;
            let (mut s, mut y) = (s.view_mut().block(..width, ..width)?, y.view_mut().block(..width, ..)?);
            let z = z.view_mut().block(first.., ..)?;

            let overlaps = syrk(queue, Uplo::Upper, T::ONE, v.t(), T::ZERO, &mut s, &[&applied])?;
            let projected = gemm(queue, T::ONE, v.t(), &z, T::ZERO, &mut y, &[&applied])?;
            let solved = trsm(queue, Uplo::Upper, Diag::Unit, T::ONE, s, &mut y, &[&overlaps, &projected])?;
            applied = gemm(queue, -T::ONE, v, y, T::ONE, z, &[&solved])?;
        }
        Ok(applied)
    }
}
