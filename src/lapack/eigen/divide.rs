//! Divide and conquer on a tridiagonal matrix.
//!
//! The tree goes down to single rows and is merged a level at a time. Its shape depends on n alone, and deflation is
//! folded into each merge's mixing matrix, so the host enqueues all of it without learning anything from the device.

use super::{Tridiagonal, kernel};
use crate::array::{MatMut, MatRef, Matrix, Real, Vector};
use crate::blas::gemm;
use crate::error::Result;
use crate::runtime::{Event, Queue, Variant};

/// The widths of the tables in cl_kernels/lapack/eigen/tree.h.
const REAL_COLUMNS: usize = 9;
const LINK_COLUMNS: usize = 6;
/// Blocks up to this size are all multiplied by one plain kernel.
const SMALL_BLOCK: usize = 64;
/// So are all blocks of a problem this small on a GPU, where launches are what it costs.
const SMALL_PROBLEM: usize = 256;

/// The first row of block `index` of `level`.
fn boundary(index: usize, level: u32, n: usize) -> usize {
    (index * n) >> level
}

/// Writes the eigenpairs of `t`, ascending.
pub(super) fn solve<T: Real>(
    queue: &Queue,
    t: &Tridiagonal<T>,
    mut sorted_values: MatMut<'_, T>,
    mut sorted_vectors: MatMut<'_, T>,
    ready: &Event,
) -> Result<Event> {
    let n = t.diagonal.len();
    let matrix = |cols| Matrix::<T>::workspace(queue, n, cols, &[ready]);
    let (mut vectors, mut merged, mut reals) = (matrix(n)?, matrix(n)?, matrix(REAL_COLUMNS)?);
    let mut links = Matrix::<i64>::workspace(queue, n, LINK_COLUMNS, &[ready])?;
    let mut values = Vector::<T>::workspace(queue, n, &[ready])?;
    let kernel = |name| kernel::<T>(queue, name);

    let tear = kernel("tear")?.read(&t.diagonal).read(&t.couplings).write(&mut values).write(&mut vectors);
    let mut done = tear.run_items(queue, n, &[ready])?;
    for level in (0..n.next_power_of_two().ilog2()).rev() {
        // The output is free until the end, and serves as the mixing matrix.
        let mixing = &mut sorted_vectors;
        let step = |name| Ok(kernel(name)?.value(level));
        let sort =
            step("sort_poles")?.read(&t.couplings).read(&values).read(&vectors).write(&mut reals).write(&mut links);
        done = sort.run(queue, n, &[&done])?;
        let deflate = step("deflate")?.read(&t.couplings).write(&mut reals).write(&mut links);
        done = deflate.run(queue, 1 << level, &[&done])?;
        let secular = step("solve_secular")?.read(&t.couplings).write(&mut reals).read(&links).write(&mut values);
        done = secular.run(queue, n, &[&done])?;
        done = step("fit_weights")?.write(&mut reals).read(&links).run(queue, n, &[&done])?;
        done = step("make_mixing")?.read(&reals).read(&links).write(mixing).run(queue, n, &[&done])?;
        done = step("rotate_mixing")?.read(&reals).read(&links).write(mixing).run_items(queue, n, &[&done])?;
        done = mix(queue, level, vectors.view(), mixing.view(), merged.view_mut(), &done)?;
        std::mem::swap(&mut vectors, &mut merged);
    }
    let sort = kernel("sort_pairs")?.read(&values).read(&vectors).write(&mut sorted_values).write(&mut sorted_vectors);
    sort.run(queue, n, &[&done])
}

/// `merged ← halves · mixing` on each diagonal block of `level`. Only the halves' own diagonal blocks are read.
fn mix<T: Real>(
    queue: &Queue,
    level: u32,
    halves: MatRef<'_, T>,
    mixing: MatRef<'_, T>,
    mut merged: MatMut<'_, T>,
    ready: &Event,
) -> Result<Event> {
    let n = halves.nrows();
    let width = n.div_ceil(1 << level);
    if width <= SMALL_BLOCK || (queue.variant() != Variant::Cpu && n <= SMALL_PROBLEM) {
        let kernel = kernel::<T>(queue, "mix_small_blocks")?.value(level).index(width);
        return kernel.read(&halves).read(&mixing).write(&mut merged).run_items(queue, n * width, &[ready]);
    }
    let products = (0..2 << level).map(|half| {
        let rows = || boundary(half, level + 1, n)..boundary(half + 1, level + 1, n);
        let cols = || boundary(half / 2, level, n)..boundary(half / 2 + 1, level, n);
        let (vectors, weights) = (halves.block(rows(), rows())?, mixing.block(rows(), cols())?);
        gemm(queue, T::ONE, vectors, weights, T::ZERO, merged.view_mut().block(rows(), cols())?, &[ready])
    });
    Event::join(products.collect::<Result<Vec<_>>>()?)
}
