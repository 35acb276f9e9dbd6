//! Householder reduction of a square matrix to upper bidiagonal form.

use crate::array::{AsMatMut, Matrix, Real, Vector};
use crate::error::Result;
use crate::kernels::shared::{BIDIAGONAL_PRODUCTS, Bidiagonalisation, PASS_COLUMNS};
use crate::kernels::svd::Program;
use crate::runtime::{Event, Queue};

/// A CPU's core takes at least this many columns in a step, or waking it costs more than it saves.
const CPU_COLUMNS: usize = 256;

/// `A = Q·B·Pᵀ`.
pub(super) struct Bidiagonal<T> {
    /// B's diagonal and superdiagonal in turn, and a zero. With a diagonal of zeros, these are the couplings of Golub
    /// and Kahan's tridiagonal matrix, whose eigenvalues are ± the singular values.
    pub couplings: Vector<T>,
    /// The reflectors of Q and of P.
    pub left: Matrix<T>,
    pub right: Matrix<T>,
}

impl<T: Real> Bidiagonal<T> {
    /// Reduces `work`, which is of about unit size and has contiguous columns. On a GPU, one group takes the last
    /// `rest` of them.
    pub fn reduce(queue: &Queue, mut work: Matrix<T>, rest: usize, ready: &Event) -> Result<(Self, Event)> {
        let (n, device) = (work.nrows(), queue.capabilities());
        let square = || Matrix::padded_workspace(queue, n, n, &[ready]);
        let (mut left, mut right, mut couplings) = (square()?, square()?, Vector::workspace(queue, 2 * n, &[ready])?);
        let own_columns = if device.is_serial() { device.cores } else { 0 };
        let mut products = Matrix::padded_workspace(queue, n, BIDIAGONAL_PRODUCTS + own_columns, &[ready])?;
        let cleared = [&mut left, &mut right, &mut products]
            .into_iter()
            .try_fold(ready.clone(), |ready, it| it.zero(queue, &[&ready]))?;
        let cleared = couplings.zero(queue, &[&cleared])?;

        let views = [work.view_mut(), left.view_mut(), right.view_mut(), products.view_mut(), couplings.as_mat_mut()];
        let from = |step| {
            let [work, left, right, products, couplings] = views.each_ref().map(|view| view.share());
            Bidiagonalisation { step, work, left, right, products, couplings }
        };
        let (program, steps) = (program(queue)?, 2 * n - 1);
        let reduced = if device.is_serial() {
            let (shared, groups) =
                (2 * n.saturating_sub(2 * CPU_COLUMNS), |step: usize| ((n - step / 2) / CPU_COLUMNS).min(device.cores));
            let stepped = program.bidiagonalise_on_cpu(from(0), 1).run_steps(queue, 0..shared, groups, &[&cleared])?;
            program.bidiagonalise_on_cpu(from(shared), steps - shared).run(queue, 1, &[&stepped])?
        } else {
            let groups = |step: usize| match (step % 2, step / 2 + 1) {
                (0, next) => (n - next).div_ceil(PASS_COLUMNS).max(1),
                (_, next) => row_groups(n - next / 32 * 32, device.cores),
            };
            let shared = 2 * n.saturating_sub(rest);
            let stepped = program.bidiagonalise(from(0)).run_steps(queue, 0..shared, groups, &[&cleared])?;
            program.bidiagonalise_rest(from(shared)).run(queue, 1, &[&stepped])?
        };
        Ok((Self { couplings, left, right }, reduced))
    }
}

pub(super) fn program<T: Real>(queue: &Queue) -> Result<Program<T>> {
    Program::new(queue, &[("ROW_READS", (queue.capabilities().registers + 1) / 16)])
}

/// The groups of an odd step on a GPU. Each takes more of the `rows`, for longer stretches of memory, while that leaves
/// enough of them.
fn row_groups(rows: usize, cores: usize) -> usize {
    rows.div_ceil((rows / (2 * cores)).next_power_of_two().clamp(8, 256))
}
