//! The inverse of the normal equations, whichever solver found it.

use super::equations::Equations;
use super::kinds::Solver;
use crate::array::{MatRef, Matrix, Real, Scalar, Uplo};
use crate::blas::{Diag, gemm, trsm};
use crate::error::Result;
use crate::kernels::shared::SQUARE;
use crate::kernels::{regression, small_factor};
use crate::lapack::potrf;
use crate::ops::{copy, fill};
use crate::runtime::{Event, Queue};

/// A root R with RᵀR = A⁻¹, or the pseudo-inverse in the data's units.
pub(super) struct Factor<W> {
    /// `[R | R·B | R·m]`.
    pub whitened: Matrix<W>,
    /// `[RᵀR | RᵀR·B]`.
    pub solved: Matrix<W>,
    /// Not 0 if a factorisation failed.
    pub info: Scalar<i32>,
    pub solver: Solver,
    /// `None` if it is the number of features that vary.
    pub rank: Option<usize>,
    pub ready: Event,
}

impl<W: Real> Factor<W> {
    /// By Cholesky, which may fail.
    pub fn cholesky(queue: &Queue, equations: &Equations<'_, W>) -> Result<Self> {
        let (Equations { scalings, scaled, formed, .. }, (features, cols)) = (equations, equations.scaled.shape());
        let matrix = |cols| Matrix::<W>::workspace(queue, features, cols, &[formed]);
        let mut sides = matrix(cols)?;
        let Some(held) = held_side(queue, features, cols - features) else {
            let mut a = matrix(features)?;
            let copy = regression::Program::new(queue, &[])?.copy_system(scalings, scaled, &mut a, &mut sides);
            let copied = copy.run(queue, cols, &[formed])?;
            return Self::of_system(queue, a, sides, &copied);
        };
        let (mut solved, mut info) = (matrix(cols - 1)?, Scalar::workspace(queue, &[formed])?);
        let ready = small_factor::Program::new(queue, &[("HELD", held)])?
            .factor_in_registers(scalings, scaled, &mut sides, &mut solved, &mut info)
            .run(queue, 1, &[formed])?;
        Ok(Self { whitened: sides, solved, info, solver: Solver::Cholesky, rank: None, ready })
    }

    /// With `L⁻¹·sides` as its whitened columns, where `L·Lᵀ = a`.
    pub fn of_system(queue: &Queue, mut a: Matrix<W>, mut sides: Matrix<W>, ready: &Event) -> Result<Self> {
        let mut info = Scalar::workspace(queue, &[ready])?;
        let factored = potrf(queue, Uplo::Lower, &mut a, &mut info, &[ready])?;
        let whitened = trsm(queue, Uplo::Lower, Diag::NonUnit, W::ONE, &a, &mut sides, &[&factored])?;
        drop(a);
        Self::of_whitened(queue, sides, info, (Solver::Cholesky, None), &whitened)
    }

    /// From a spectral `root` of that `rank`.
    pub fn of_root(
        queue: &Queue,
        equations: &Equations<'_, W>,
        root: MatRef<'_, W>,
        rank: usize,
        ready: &Event,
    ) -> Result<Self> {
        let (features, (_, sides)) = (equations.features(), equations.parts()?);
        let mut whitened = Matrix::workspace(queue, features, features + sides.ncols(), &[ready])?;
        let mut info = Scalar::workspace(queue, &[ready])?;
        let (own_root, products) = whitened.view_mut().split_at_col(features)?;
        let copied = copy(queue, root, own_root, &[&fill(queue, &mut info, 0, &[ready])?])?;
        let multiplied = gemm(queue, W::ONE, root, sides, W::ZERO, products, &[&copied])?;
        Self::of_whitened(queue, whitened, info, (Solver::Spectral, Some(rank)), &multiplied)
    }

    fn of_whitened(
        queue: &Queue,
        whitened: Matrix<W>,
        info: Scalar<i32>,
        (solver, rank): (Solver, Option<usize>),
        ready: &Event,
    ) -> Result<Self> {
        let (features, cols) = (whitened.nrows(), whitened.ncols() - 1);
        let mut solved = Matrix::workspace(queue, features, cols, &[ready])?;
        let (root, sides) = (whitened.view().block(.., ..features)?, whitened.view().block(.., ..cols)?);
        let ready = gemm(queue, W::ONE, root.t(), sides, W::ZERO, &mut solved, &[ready])?;
        Ok(Self { whitened, solved, info, solver, rank, ready })
    }

    pub fn root(&self) -> Result<MatRef<'_, W>> {
        self.whitened.view().block(.., ..self.whitened.nrows())
    }

    /// RᵀR.
    pub fn inverse(&self) -> Result<MatRef<'_, W>> {
        self.solved.view().block(.., ..self.solved.nrows())
    }
}

/// The side of the square that each of a GPU's work-items would hold, if one group's registers can hold the system.
fn held_side(queue: &Queue, features: usize, sides: usize) -> Option<usize> {
    let (device, held) = (queue.capabilities(), if features <= 2 * SQUARE { 2 } else { 4 });
    let fits = features <= held * SQUARE && sides <= SQUARE && 12 * held * held <= device.registers;
    (fits && !device.is_serial()).then_some(held)
}
