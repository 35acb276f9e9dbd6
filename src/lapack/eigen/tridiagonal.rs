//! Householder reduction to tridiagonal form, and the way back.

use super::program::{held_side, program};
use crate::array::{AsMatMut, MatMut, Matrix, Real, Vector};
use crate::error::Result;
use crate::kernels::shared::{Reduction, SQUARE, STEP_COLUMNS};
use crate::lapack::Trans;
use crate::lapack::householder::Reflectors;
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

    /// `Z ← Q·Z`.
    pub fn transform_back(&self, queue: &Queue, z: MatMut<'_, T>, ready: &Event) -> Result<Event> {
        Reflectors(self.reflectors.view().block(.., ..z.nrows())?).apply(queue, Trans::No, z, ready)
    }
}
