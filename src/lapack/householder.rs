//! Products of Householder reflectors, for QR, the SVD and the eigensolver.
//!
//! The reflectors of a block V multiply to `I − V·S⁻¹·Vᵀ`, where S is the upper triangle of VᵀV with ones on its
//! diagonal.

use super::Trans;
use crate::array::{MatMut, MatRef, Matrix, Real, Uplo};
use crate::blas::{Diag, gemm, syrk, trsm};
use crate::error::Result;
use crate::ops::fill;
use crate::runtime::{Event, Queue};

/// Q is the product of `I − v·vᵀ` over these columns v, from left to right. Column j is zero above row j.
#[derive(Clone, Copy)]
pub(super) struct Reflectors<'a, T>(pub MatRef<'a, T>);

/// The most reflectors that are applied at once. A GPU needs more to make up for its launches.
pub(super) fn block_width(queue: &Queue) -> usize {
    if queue.capabilities().is_serial() { 128 } else { 256 }
}

impl<T: Real> Reflectors<'_, T> {
    /// `C ← Q·C` or `Qᵀ·C`.
    pub fn apply(self, queue: &Queue, trans: Trans, mut c: MatMut<'_, T>, ready: &Event) -> Result<Event> {
        let mut starts: Vec<_> = (0..self.0.ncols()).step_by(block_width(queue)).collect();
        if trans == Trans::No {
            starts.reverse();
        }
        starts.into_iter().try_fold(ready.clone(), |ready, first| {
            let c = c.view_mut().block(first.., ..)?;
            reflect(queue, self.block(queue, first)?, trans, c.nrows(), c, &ready)
        })
    }

    /// `C ← Q·C`, where C is zero below one row for each reflector. Those rows need not have been written.
    pub fn expand(self, queue: &Queue, mut c: MatMut<'_, T>, ready: &Event) -> Result<Event> {
        let (count, width) = (self.0.ncols(), block_width(queue));
        let last = count.saturating_sub(1) / width * width;
        let (v, rest) = (self.block(queue, last)?, c.view_mut().block(last.., ..)?);
        let filled = reflect(queue, v, Trans::No, count - last, rest, ready)?;
        Reflectors(self.0.block(.., ..last)?).apply(queue, Trans::No, c, &filled)
    }

    /// Writes Q's leading columns, which are at least as many as the reflectors.
    pub fn form(self, queue: &Queue, mut q: MatMut<'_, T>, ready: &Event) -> Result<Event> {
        let (count, width) = (self.0.ncols(), block_width(queue));
        let is_one_block = count == q.ncols() && count <= width;
        let filled = if is_one_block { count } else { q.nrows() };
        let cleared = fill(queue, q.view_mut().block(..filled, ..)?, T::ZERO, &[ready])?;
        let identity = fill(queue, q.view_mut().diagonal(), T::ONE, &[&cleared])?;
        if is_one_block {
            return self.expand(queue, q, &identity);
        }
        // A block leaves the columns before it as they are.
        (0..count).step_by(width).rev().try_fold(identity, |ready, first| {
            let rest = q.view_mut().block(first.., first..)?;
            reflect(queue, self.block(queue, first)?, Trans::No, rest.nrows(), rest, &ready)
        })
    }

    fn block(&self, queue: &Queue, first: usize) -> Result<MatRef<'_, T>> {
        self.0.block(first.., first..self.0.ncols().min(first + block_width(queue)))
    }
}

/// Applies one block to `c`, which counts as zero below its first `filled` rows.
fn reflect<T: Real>(
    queue: &Queue,
    v: MatRef<'_, T>,
    trans: Trans,
    filled: usize,
    c: MatMut<'_, T>,
    ready: &Event,
) -> Result<Event> {
    let mut products = Matrix::workspace(queue, v.ncols(), v.ncols() + c.ncols(), &[ready])?;
    let (mut s, mut y) = products.view_mut().split_at_col(v.ncols())?;
    let ((v_top, v_rest), (top, rest)) = (v.split_at_row(filled)?, c.split_at_row(filled)?);
    let overlaps = syrk(queue, Uplo::Upper, T::ONE, v.t(), T::ZERO, &mut s, &[ready])?;
    let projected = gemm(queue, T::ONE, v_top.t(), &top, T::ZERO, &mut y, &[&overlaps])?;
    let solved = solve(queue, trans, s.view(), y.view_mut(), &projected)?;
    let updated = gemm(queue, -T::ONE, v_top, &y, T::ONE, top, &[&solved])?;
    gemm(queue, -T::ONE, v_rest, y, T::ZERO, rest, &[&updated])
}

/// Applies Qᵀ of the first `width` columns of `both` to the others. One product reads them all once.
pub(super) fn reflect_beside<T: Real>(
    queue: &Queue,
    both: MatMut<'_, T>,
    width: usize,
    ready: &Event,
) -> Result<Event> {
    let mut products = Matrix::workspace(queue, width, both.ncols(), &[ready])?;
    let projected = gemm(queue, T::ONE, both.view().block(.., ..width)?.t(), &both, T::ZERO, &mut products, &[ready])?;
    let ((s, mut y), (v, c)) = (products.view_mut().split_at_col(width)?, both.split_at_col(width)?);
    let solved = solve(queue, Trans::Yes, s.view(), y.view_mut(), &projected)?;
    gemm(queue, -T::ONE, v, y, T::ONE, c, &[&solved])
}

fn solve<T: Real>(queue: &Queue, trans: Trans, s: MatRef<'_, T>, y: MatMut<'_, T>, ready: &Event) -> Result<Event> {
    let (uplo, s) = if trans == Trans::No { (Uplo::Upper, s) } else { (Uplo::Lower, s.t()) };
    trsm(queue, uplo, Diag::Unit, T::ONE, s, y, &[ready])
}
