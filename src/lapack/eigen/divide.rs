//! Divide and conquer on a tridiagonal matrix.
//!
//! The tree goes down to single rows and is merged a level at a time. Its shape depends on n alone, and deflation is
//! folded into each merge's mixing matrix, so the host enqueues all of it without learning anything from the device.

use super::program::program;
use crate::array::{MatMut, MatRef, Matrix, Real, Vector};
use crate::blas::gemm;
use crate::error::Result;
use crate::kernels::shared::{LINK_COLUMNS, REAL_COLUMNS};
use crate::runtime::{Event, Queue};

/// Blocks up to this size are all multiplied by one plain kernel.
const SMALL_BLOCK: usize = 64;
/// So are all blocks of a problem this small on a GPU, where launches are what it costs.
const SMALL_PROBLEM: usize = 256;

/// The first row of block `index` of `level`.
fn boundary(index: usize, level: i32, n: usize) -> usize {
    (index * n) >> level
}

/// Writes the eigenpairs of a tridiagonal matrix of about unit size, ascending.
pub(in crate::lapack) fn solve<T: Real>(
    queue: &Queue,
    (diagonal, couplings): (&Vector<T>, &Vector<T>),
    mut sorted_values: MatMut<'_, T>,
    mut sorted_vectors: MatMut<'_, T>,
    ready: &Event,
) -> Result<Event> {
    let n = diagonal.len();
    let matrix = |cols| Matrix::<T>::workspace(queue, n, cols, &[ready]);
    let (mut vectors, mut merged, mut reals) = (matrix(n)?, matrix(n)?, matrix(REAL_COLUMNS)?);
    let mut links = Matrix::<i64>::workspace(queue, n, LINK_COLUMNS, &[ready])?;
    let mut values = Vector::<T>::workspace(queue, n, &[ready])?;
    let program = program(queue)?;

    let mut done = program.tear(diagonal, couplings, &mut values, &mut vectors).run_items(queue, n, &[ready])?;
    for level in (0..n.next_power_of_two().ilog2() as i32).rev() {
        // The output is free until the end, and serves as the mixing matrix.
        let mixing = &mut sorted_vectors;
        done =
            program.sort_poles(level, couplings, &values, &vectors, &mut reals, &mut links).run(queue, n, &[&done])?;
        done = program.deflate(level, couplings, &mut reals, &mut links).run(queue, 1 << level, &[&done])?;
        done = program.solve_secular(level, couplings, &mut reals, &links, &mut values).run(queue, n, &[&done])?;
        done = program.fit_weights(level, &mut reals, &links).run(queue, n, &[&done])?;
        done = program.make_mixing(level, &reals, &links, mixing).run(queue, n, &[&done])?;
        done = program.rotate_mixing(level, &reals, &links, mixing).run_items(queue, n, &[&done])?;
        done = mix(queue, level, vectors.view(), mixing.view(), merged.view_mut(), &done)?;
        std::mem::swap(&mut vectors, &mut merged);
    }
    program.sort_pairs(&values, &vectors, &mut sorted_values, &mut sorted_vectors).run(queue, n, &[&done])
}

/// `merged ← halves · mixing` on each diagonal block of `level`. Only the halves' own diagonal blocks are read.
fn mix<T: Real>(
    queue: &Queue,
    level: i32,
    halves: MatRef<'_, T>,
    mixing: MatRef<'_, T>,
    mut merged: MatMut<'_, T>,
    ready: &Event,
) -> Result<Event> {
    let n = halves.nrows();
    let width = n.div_ceil(1 << level);
    if width <= SMALL_BLOCK || (!queue.capabilities().is_serial() && n <= SMALL_PROBLEM) {
        let mix = program(queue)?.mix_small_blocks(level, width, &halves, &mixing, &mut merged);
        return mix.run_items(queue, n * width, &[ready]);
    }
    let products = (0..2 << level).map(|half| {
        let rows = || boundary(half, level + 1, n)..boundary(half + 1, level + 1, n);
        let cols = || boundary(half / 2, level, n)..boundary(half / 2 + 1, level, n);
        let (vectors, weights) = (halves.block(rows(), rows())?, mixing.block(rows(), cols())?);
        gemm(queue, T::ONE, vectors, weights, T::ZERO, merged.view_mut().block(rows(), cols())?, &[ready])
    });
    Event::join(products.collect::<Result<Vec<_>>>()?)
}
