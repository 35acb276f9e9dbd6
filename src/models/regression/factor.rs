//! The inverse of the normal equations, whichever solver found it.

use std::ops::RangeBounds;

use super::equations::Equations;
use super::kinds::Solver;
use crate::array::{AsMatRef, MatMut, MatRef, Matrix, Real, Scalar};
use crate::blas::gemm;
use crate::error::Result;
use crate::kernels::shared::{SMALL_ROOT, SQUARE};
use crate::kernels::{blas, regression, small_factor};
use crate::lapack::factor_and_solve;
use crate::ops::{copy, fill};
use crate::runtime::{Event, Queue};

/// Up to this many, a CPU needs no gemm for the inverse, which spares a first fit its program.
const FEW_FEATURES: usize = 32;

/// A root R with RᵀR = A⁻¹, or the pseudo-inverse in the data's units.
pub(super) struct Factor<W> {
    /// Its last rows are the transpose of `[R | R·B | R·m]`. Cholesky's own factor may lie above them.
    stack: Matrix<W>,
    /// `[RᵀR | RᵀR·B]`.
    pub solved: Matrix<W>,
    /// Not 0 if Cholesky failed. A spectral factor has none, unless it has been refined.
    info: Option<Scalar<i32>>,
    /// `None` if it is the number of features that vary.
    pub rank: Option<usize>,
    pub ready: Event,
}

impl<W: Real> Factor<W> {
    /// By Cholesky, which may fail.
    pub fn cholesky(queue: &Queue, equations: &Equations<'_, W>) -> Result<Self> {
        let (Equations { scalings, scaled, formed, .. }, (features, cols)) = (equations, equations.scaled.shape());
        let Some(held) = held_side(queue, features, cols - features) else {
            return Self::of_system(queue, (features, cols), formed, |mut a, mut sides| {
                let copy = regression::Program::new(queue, &[])?.copy_system(scalings, scaled, &mut a, &mut sides);
                copy.run(queue, cols, &[formed])
            });
        };
        let matrix = |rows, cols| Matrix::<W>::workspace(queue, rows, cols, &[formed]);
        let (mut stack, mut solved) = (matrix(cols, features)?, matrix(features, cols - 1)?);
        let mut info = Scalar::workspace(queue, &[formed])?;
        let ready = small_factor::Program::new(queue, &[("HELD", held)])?
            .factor_in_registers(scalings, scaled, &mut stack.view_mut().t(), &mut solved, &mut info)
            .run(queue, 1, &[formed])?;
        Ok(Self { stack, solved, info: Some(info), rank: None, ready })
    }

    /// A finer factor, from the `second` Gram matrix of the data as this one whitens it.
    pub fn refined(&self, queue: &Queue, mut second: Matrix<W>, ready: &Event) -> Result<Self> {
        let (whitened, rank) = (self.whitened(..)?, self.rank.unwrap_or(second.nrows()));
        let ready = &fill(queue, second.view_mut().diagonal().slice(rank..)?, W::ONE, &[ready])?;
        let finer = Self::of_system(queue, whitened.shape(), ready, |a, sides| {
            copy(queue, whitened, sides, &[&copy(queue, &second, a, &[ready])?])
        });
        Ok(Self { rank: self.rank, ..finer? })
    }

    /// R·A·Rᵀ.
    pub fn whiten_sums(&self, queue: &Queue, equations: &Equations<'_, W>) -> Result<(Matrix<W>, Event)> {
        let (root, square) =
            (self.root()?, || Matrix::workspace(queue, self.solved.nrows(), self.solved.nrows(), &[&self.ready]));
        let (mut half, mut whole) = (square()?, square()?);
        let ready = gemm(queue, W::ONE, root, equations.parts()?.0, W::ZERO, &mut half, &[&self.ready])?;
        gemm(queue, W::ONE, &half, root.t(), W::ZERO, &mut whole, &[&ready]).map(|done| (whole, done))
    }

    /// Waits.
    pub fn has_succeeded(&self, queue: &Queue) -> Result<bool> {
        self.info.as_ref().map_or(Ok(true), |info| Ok(info.get(queue, &[&self.ready])? == 0))
    }

    /// Has `write` give a matrix L·Lᵀ and sides of that `shape`. The whitened columns are L⁻¹ times those.
    fn of_system(
        queue: &Queue,
        (features, cols): (usize, usize),
        ready: &Event,
        write: impl FnOnce(MatMut<'_, W>, MatMut<'_, W>) -> Result<Event>,
    ) -> Result<Self> {
        let mut stack = Matrix::padded_workspace(queue, features + cols, features, &[ready])?;
        let mut info = Scalar::workspace(queue, &[ready])?;
        let (a, sides) = stack.view_mut().split_at_row(features)?;
        let written = write(a, sides.t())?;
        let whitened = factor_and_solve(queue, stack.view_mut(), &mut info, &written)?;
        Self::of_stack(queue, (stack, cols), Some(info), None, &whitened)
    }

    /// Has `write` give a spectral root of that `rank`.
    pub fn of_root(
        queue: &Queue,
        equations: &Equations<'_, W>,
        rank: usize,
        write: impl FnOnce(MatMut<'_, W>) -> Result<Event>,
    ) -> Result<Self> {
        let (features, cols) = equations.scaled.shape();
        let mut stack = Matrix::workspace(queue, cols, features, &[])?;
        let ((mut root, mut products), sides) = (stack.view_mut().t().split_at_col(features)?, equations.parts()?.1);
        let written = write(root.view_mut())?;
        if features > SMALL_ROOT {
            let multiplied = gemm(queue, W::ONE, root, sides, W::ZERO, products, &[&written])?;
            return Self::of_stack(queue, (stack, cols), None, Some(rank), &multiplied);
        }
        let mut solved = Matrix::workspace(queue, features, cols - 1, &[&written])?;
        let apply =
            regression::Program::new(queue, &[])?.apply_root(features, &root, &sides, &mut products, &mut solved);
        let ready = apply.run(queue, cols, &[&written])?;
        Ok(Self { stack, solved, info: None, rank: Some(rank), ready })
    }

    /// R·`sides` and RᵀR·`sides`, side by side.
    pub fn solve(&self, queue: &Queue, sides: &Matrix<W>, ready: &Event) -> Result<(Matrix<W>, Event)> {
        let (root, (features, count)) = (self.root()?, sides.shape());
        let mut both = Matrix::workspace(queue, features, 2 * count, &[ready])?;
        let (mut whitened, mut solved) = both.view_mut().split_at_col(count)?;
        let done = if features > SMALL_ROOT {
            let projected = gemm(queue, W::ONE, root, sides, W::ZERO, &mut whitened, &[ready])?;
            gemm(queue, W::ONE, root.t(), &whitened, W::ZERO, solved, &[&projected])?
        } else {
            let apply = regression::Program::new(queue, &[])?.apply_root(0, &root, sides, &mut whitened, &mut solved);
            apply.run(queue, count, &[ready])?
        };
        Ok((both, done))
    }

    /// `stack` has `cols` whitened columns.
    fn of_stack(
        queue: &Queue,
        (stack, cols): (Matrix<W>, usize),
        info: Option<Scalar<i32>>,
        rank: Option<usize>,
        ready: &Event,
    ) -> Result<Self> {
        let mut solved = Matrix::workspace(queue, stack.ncols(), cols - 1, &[ready])?;
        let factor = Self { stack, solved: solved.share(), info, rank, ready: ready.clone() };
        let whitened = factor.whitened(..cols - 1)?;
        let ready = if queue.capabilities().is_serial() && whitened.nrows() <= FEW_FEATURES {
            let (program, none) = (regression::Program::new(queue, &[])?, whitened.without_columns());
            program.apply_root(cols - 1, &whitened, &none, &mut none.written(), &mut solved).run(
                queue,
                cols - 1,
                &[ready],
            )?
        } else {
            gemm(queue, W::ONE, factor.root()?.t(), whitened, W::ZERO, &mut solved, &[ready])?
        };
        Ok(Self { ready, ..factor })
    }

    pub fn solver(&self) -> Solver {
        if self.rank.is_none() { Solver::Cholesky } else { Solver::Spectral }
    }

    pub fn info(&self) -> Option<MatRef<'_, i32>> {
        self.info.as_ref().map(Scalar::as_mat_ref)
    }

    /// Some columns of `[R | R·B | R·m]`.
    pub fn whitened(&self, cols: impl RangeBounds<usize>) -> Result<MatRef<'_, W>> {
        self.stack.view().block(self.stack.nrows() - self.solved.ncols() - 1.., ..)?.t().block(.., cols)
    }

    pub fn root(&self) -> Result<MatRef<'_, W>> {
        self.whitened(..self.solved.nrows())
    }

    /// RᵀR.
    pub fn inverse(&self) -> Result<MatRef<'_, W>> {
        self.solved.view().block(.., ..self.solved.nrows())
    }
}

/// Builds the program that would factor that many `features`.
pub(super) fn build_factor<W: Real>(queue: &Queue, features: usize) -> Result<()> {
    match held_side(queue, features, 2) {
        Some(held) => small_factor::Program::<W>::new(queue, &[("HELD", held)]).map(drop),
        None => blas::Program::<W>::new(queue, &[]).map(drop),
    }
}

/// The side of the square that each of a GPU's work-items would hold, if one group's registers can hold the system.
fn held_side(queue: &Queue, features: usize, sides: usize) -> Option<usize> {
    let (device, held) = (queue.capabilities(), if features <= 2 * SQUARE { 2 } else { 4 });
    let fits = features <= held * SQUARE && sides <= SQUARE && 12 * held * held <= device.registers;
    (fits && !device.is_serial()).then_some(held)
}
