//! The inverse of the normal equations, whichever solver found it.

use super::Solver;
use super::equations::Equations;
use crate::array::{MatRef, Matrix, Real, Scalar, Uplo};
use crate::blas::{Diag, gemm, trsm};
use crate::error::Result;
use crate::lapack::potrf;
use crate::ops::copy;
use crate::runtime::{Event, Queue};

/// A root R with RᵀR = A⁻¹, or the pseudo-inverse in the data's units.
pub(super) struct Inverse<W> {
    /// `[R | R·B | R·m]`.
    pub whitened: Matrix<W>,
    /// Not 0 if a factorisation failed.
    pub info: Scalar<i32>,
    pub solver: Solver,
    /// `None` if it is the number of features that vary.
    pub rank: Option<usize>,
    pub ready: Event,
}

impl<W: Real> Inverse<W> {
    /// `L⁻¹·sides`, where `L·Lᵀ = a`.
    pub fn by_cholesky(queue: &Queue, mut a: Matrix<W>, mut sides: Matrix<W>, ready: &Event) -> Result<Self> {
        let mut info = Scalar::workspace(queue, &[ready])?;
        let factored = potrf(queue, Uplo::Lower, &mut a, &mut info, &[ready])?;
        let ready = trsm(queue, Uplo::Lower, Diag::NonUnit, W::ONE, &a, &mut sides, &[&factored])?;
        Ok(Self { whitened: sides, info, solver: Solver::Cholesky, rank: None, ready })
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
        let (own_root, products) = whitened.view_mut().split_at_col(features)?;
        let copied = copy(queue, root, own_root, &[ready])?;
        let ready = gemm(queue, W::ONE, root, sides, W::ZERO, products, &[&copied])?;
        Ok(Self { whitened, info: Scalar::new(queue, 0)?, solver: Solver::Spectral, rank: Some(rank), ready })
    }

    pub fn root(&self) -> Result<MatRef<'_, W>> {
        self.whitened.view().block(.., ..self.whitened.nrows())
    }
}
