//! Copies and products of stacks.

use super::route::in_ranges;
use crate::array::{Real, StackMut, StackRef};
use crate::blas::{self, Stacks};
use crate::error::Result;
use crate::kernels::shared::TINY_ROWS;
use crate::kernels::stacks::Program;
use crate::ops;
use crate::runtime::{Event, Queue};

/// A kernel counts a launch's elements in 32 bits.
const MOST_ELEMENTS: usize = 1 << 30;
/// A member this large fills the device by itself.
const LARGE_ELEMENTS: usize = 1 << 20;

/// The groups of a kernel that visits each element of `stack`.
fn groups<T: Real>(queue: &Queue, stack: StackRef<'_, T>) -> usize {
    let ((count, rows, cols), device) = (stack.shape(), queue.capabilities());
    match device.is_serial() {
        true => (count * rows * cols).div_ceil(16384).min(device.cores).min(count),
        false => (count * rows.div_ceil(TINY_ROWS) * cols).div_ceil(device.group_size),
    }
}

/// Copies `x` to `y`. Their shapes must be equal, and their layouts need not be.
#[track_caller]
pub fn copy<T: Real>(queue: &Queue, x: StackRef<'_, T>, y: StackMut<'_, T>, deps: &[&Event]) -> Result<Event> {
    let queue = &queue.call("batched::copy");
    y.view().expect("y", x.shape(), queue.site())?;
    let ready = queue.admit(&[x.access()], &[y.access()], deps)?;
    let ((count, rows, cols), y) = (x.shape(), y.alias());
    if count == 1 || rows * cols >= LARGE_ELEMENTS {
        return (0..count)
            .try_fold(ready, |ready, k| ops::copy(queue, x.member(k)?, y.member(k)?.written(), &[&ready]));
    }
    let (x, y) = if y.rows_are_fastest() { (x.t(), y.t()) } else { (x, y) };
    in_ranges(count, MOST_ELEMENTS / (rows * cols).max(1), ready, |members, ready| {
        let (x, y) = (x.members(members.clone()), y.members(members));
        Program::new(queue, &[])?.copy_members(x.into(), y.written().into()).run(queue, groups(queue, y), &[ready])
    })
}

/// `C ← α·A·B + β·C` for each member. To use one matrix for all, pass [`repeat`](crate::MatRef::repeat) of it.
///
/// ```
/// # use clflow::{Matrix, Queue, batched, ndarray::array};
/// # let queue = Queue::new()?;
/// let rows = Matrix::from_ndarray(&queue, &array![[1.0_f32, 2.0], [3.0, 4.0]])?;
/// let (a, mut squares) = (rows.view().stack(2)?, Matrix::zeros(&queue, 2, 1)?);
/// let multiplied = batched::gemm(&queue, 1.0, a, a.t(), 0.0, squares.view_mut().stack(2)?, &[])?;
/// assert_eq!(squares.to_ndarray(&queue, &[&multiplied])?, array![[5.0], [25.0]]);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn gemm<T: Real>(
    queue: &Queue,
    alpha: T,
    a: StackRef<'_, T>,
    b: StackRef<'_, T>,
    beta: T,
    c: StackMut<'_, T>,
    deps: &[&Event],
) -> Result<Event> {
    let queue = &queue.call("batched::gemm");
    let ((count, rows, terms), cols, device) = (a.shape(), b.shape().2, queue.capabilities());
    b.expect("B", (count, terms, cols), queue.site()).and(c.view().expect("C", (count, rows, cols), queue.site()))?;
    let (ready, c) = (queue.admit(&[a.access(), b.access()], &[c.access()], deps)?, c.alias());
    if !c.has_elements() {
        return Ok(ready);
    }
    // A few long sums need their terms split to fill the device.
    let each = rows * cols * terms.max(1);
    if count == 1 || rows * cols >= LARGE_ELEMENTS || (each >= 64 * LARGE_ELEMENTS || terms > 4096 * count) {
        let alone =
            |ready, k| blas::gemm(queue, alpha, a.member(k)?, b.member(k)?, beta, c.member(k)?.written(), &[&ready]);
        return (0..count).try_fold(ready, alone);
    }
    // A tile would be mostly padding.
    let is_tiny = rows * cols <= 400 && terms <= 256;
    let size = (MOST_ELEMENTS / (rows * cols)).min((device.launch_work::<T>() / 4.0) as usize / each).max(1);
    in_ranges(count, size, ready, |members, ready| {
        let [a, b, c] = [a, b, c].map(|stack| stack.members(members.clone()));
        if !is_tiny {
            return Stacks { a, b, c }.multiply(queue, alpha, beta, ready);
        }
        let (a, b, c) = if c.rows_are_fastest() { (b.t(), a.t(), c.t()) } else { (a, b, c) };
        let (program, (count, rows, cols)) = (Program::new(queue, &[])?, c.shape());
        if device.is_serial() || cols <= 2 * TINY_ROWS {
            let multiply = program.multiply_members(alpha, a.into(), b.into(), beta, c.written().into());
            return multiply.run(queue, groups(queue, c), &[ready]);
        }
        let multiply = program.multiply_member_tiles(alpha, a.into(), b.into(), beta, c.written().into());
        multiply.run_items(queue, count * rows.div_ceil(TINY_ROWS) * cols.div_ceil(TINY_ROWS), &[ready])
    })
}
