//! Triangular solves.

use super::gemm;
use crate::array::{AsMatMut, AsMatRef, MatMut, MatRef, Real, Uplo};
use crate::error::Result;
use crate::kernels::blas::Program;
use crate::kernels::shared::{LEAF, PANEL};
use crate::ops::fill;
use crate::runtime::{Event, Queue};

/// The groups that share `sides` right-hand sides of a leaf, where a GPU's group takes `each`.
pub(crate) fn leaf_groups(queue: &Queue, sides: usize, each: usize) -> usize {
    match queue.capabilities().is_serial() {
        true => sides.div_ceil(2 * LEAF).clamp(1, queue.capabilities().cores),
        false => sides.div_ceil(each).max(1),
    }
}

/// Where a recursion splits `n > LEAF` rows: near the middle, after whole leaves.
pub(crate) fn split_point(n: usize) -> usize {
    n.div_ceil(LEAF) / 2 * LEAF
}

/// What is on a triangular matrix's diagonal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Diag {
    /// What is stored there.
    NonUnit,
    /// Ones. What is stored there is not read.
    Unit,
}

/// Solves `A·X = α·B` for the triangle `uplo` of `a`, and leaves X in `b`. A zero on the diagonal gives infinities or
/// NaN, not an error.
///
/// For `Aᵀ·X`, pass `uplo.t()` and `a.t()`. For `X·A = α·B`, pass those and `b`'s transpose.
///
/// ```
/// # use clflow::{Matrix, Queue, Uplo, Vector, blas::{self, Diag}, ndarray::array};
/// # let queue = Queue::new()?;
/// let l = Matrix::from_ndarray(&queue, &array![[2.0_f32, 0.0], [1.0, 4.0]])?;
/// let mut x = Vector::from_ndarray(&queue, &[2.0, 9.0])?;
/// let solved = blas::trsm(&queue, Uplo::Lower, Diag::NonUnit, 1.0, &l, &mut x, &[])?;
/// assert_eq!(x.to_ndarray(&queue, &[&solved])?, array![1.0, 2.0]);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn trsm<T: Real>(
    queue: &Queue,
    uplo: Uplo,
    diag: Diag,
    alpha: T,
    a: impl AsMatRef<T>,
    mut b: impl AsMatMut<T>,
    deps: &[&Event],
) -> Result<Event> {
    let queue = &queue.call("trsm");
    let (a, b) = (a.as_mat_ref(), b.as_mat_mut());
    if a.side("A", queue.site())? != b.nrows() {
        return Err(queue.site().shape(format!("A is {} but B is {}; their rows must be equal", a.layout, b.layout())));
    }
    let ready = queue.admit(&[a.access()], &[b.access()], deps)?;
    if alpha == T::ZERO || b.layout().len() == 0 {
        return fill(queue, b, T::ZERO, &[&ready]);
    }
    solve(queue, uplo, diag, alpha, a, b, &ready)
}

/// Solves for the half of X that stands alone, takes it out of the other half's equations, and solves those.
fn solve<T: Real>(
    queue: &Queue,
    uplo: Uplo,
    diag: Diag,
    alpha: T,
    a: MatRef<'_, T>,
    mut b: MatMut<'_, T>,
    ready: &Event,
) -> Result<Event> {
    let n = a.nrows();
    if n <= LEAF {
        let (program, groups) = (Program::new(queue, &[])?, leaf_groups(queue, b.ncols(), PANEL));
        let leaf = program.trsm_leaf(uplo == Uplo::Upper, diag == Diag::Unit, alpha, &a, &mut b);
        return leaf.run(queue, groups, &[ready]);
    }
    let middle = split_point(n);
    let (top, bottom) = b.split_at_row(middle)?;
    let ((first, mut x), (second, mut rest)) = match uplo {
        Uplo::Lower => ((0..middle, top), (middle..n, bottom)),
        Uplo::Upper => ((middle..n, bottom), (0..middle, top)),
    };
    let solved = solve(queue, uplo, diag, alpha, a.block(first.clone(), first.clone())?, x.view_mut(), ready)?;
    let eliminated = gemm(queue, -T::ONE, a.block(second.clone(), first)?, x, alpha, &mut rest, &[&solved])?;
    solve(queue, uplo, diag, T::ONE, a.block(second.clone(), second)?, rest, &eliminated)
}
