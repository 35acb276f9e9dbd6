//! Products with a triangular or a symmetric matrix.

use super::{Diag, gemm};
use crate::array::{AsMatMut, AsMatRef, Real, Uplo};
use crate::error::Result;
use crate::ops::{fill, keep_triangle, mirror};
use crate::runtime::{Event, Queue};

/// A triangle is multiplied in up to this many bands of rows, each of which skips its zeros.
const BANDS: usize = 8;
/// A band has a multiple of this many rows, so that its product runs at full speed.
const BAND_ROWS: usize = 512;

/// `B ← α·A·B` for the triangle `uplo` of `a`. For `Aᵀ·B`, pass `uplo.t()` and `a.t()`. For `B·A`, pass those and `b`'s
/// transpose.
///
/// It takes workspace for both operands. NaN or infinity in B can reach the whole of its column.
///
/// ```
/// # use clflow::{Matrix, Queue, Uplo, Vector, blas::{self, Diag}, ndarray::array};
/// # let queue = Queue::new()?;
/// let l = Matrix::from_ndarray(&queue, &array![[2.0_f32, 9.0], [1.0, 4.0]])?;
/// let mut x = Vector::from_ndarray(&queue, &[1.0, 2.0])?;
/// let multiplied = blas::trmm(&queue, Uplo::Lower, Diag::NonUnit, 1.0, &l, &mut x, &[])?;
/// assert_eq!(x.to_ndarray(&queue, &[&multiplied])?, array![2.0, 9.0]);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn trmm<T: Real>(
    queue: &Queue,
    uplo: Uplo,
    diag: Diag,
    alpha: T,
    a: impl AsMatRef<T>,
    mut b: impl AsMatMut<T>,
    deps: &[&Event],
) -> Result<Event> {
    let queue = &queue.call("trmm");
    let (a, mut b) = (a.as_mat_ref(), b.as_mat_mut());
    let n = a.side("A", queue.site())?;
    b.view().expect("B", (n, b.ncols()), queue.site())?;
    let ready = queue.admit(&[a.access()], &[b.access()], deps)?;
    let (mut triangle, copied) = a.packed(queue, &[&ready])?;
    let mut cleared = keep_triangle(queue, uplo, &mut triangle, &[&copied])?;
    if diag == Diag::Unit {
        cleared = fill(queue, triangle.view_mut().diagonal(), T::ONE, &[&cleared])?;
    }
    let (old, copied) = b.view().packed(queue, &[&cleared])?;
    let height = n.div_ceil(BANDS).max(1).next_multiple_of(BAND_ROWS);
    (0..n).step_by(height).try_fold(copied, |ready, top| {
        let rows = top..n.min(top + height);
        let terms = if uplo == Uplo::Lower { 0..rows.end } else { top..n };
        let (band, sides) = (triangle.view().block(rows.clone(), terms.clone())?, old.view().block(terms, ..)?);
        gemm(queue, alpha, band, sides, T::ZERO, b.view_mut().block(rows, ..)?, &[&ready])
    })
}

/// `C ← α·A·B + β·C` for the symmetric matrix in the triangle `uplo` of `a`. For `B·A`, pass the transposes of `b` and
/// `c`. It takes workspace for A.
///
/// ```
/// # use clflow::{Matrix, Queue, Uplo, Vector, blas, ndarray::array};
/// # let queue = Queue::new()?;
/// let a = Matrix::from_ndarray(&queue, &array![[2.0_f32, 9.0], [1.0, 4.0]])?;
/// let (x, mut y) = (Vector::from_ndarray(&queue, &[1.0, 2.0])?, Vector::zeros(&queue, 2)?);
/// let multiplied = blas::symm(&queue, Uplo::Lower, 1.0, &a, &x, 0.0, &mut y, &[])?;
/// assert_eq!(y.to_ndarray(&queue, &[&multiplied])?, array![4.0, 9.0]);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
#[allow(clippy::too_many_arguments, reason = "they are BLAS's")]
pub fn symm<T: Real>(
    queue: &Queue,
    uplo: Uplo,
    alpha: T,
    a: impl AsMatRef<T>,
    b: impl AsMatRef<T>,
    beta: T,
    mut c: impl AsMatMut<T>,
    deps: &[&Event],
) -> Result<Event> {
    let queue = &queue.call("symm");
    let (a, b, c) = (a.as_mat_ref(), b.as_mat_ref(), c.as_mat_mut());
    let shape = (a.side("A", queue.site())?, b.ncols());
    b.expect("B", shape, queue.site()).and(c.view().expect("C", shape, queue.site()))?;
    let ready = queue.admit(&[a.access(), b.access()], &[c.access()], deps)?;
    let (mut whole, copied) = a.packed(queue, &[&ready])?;
    let mirrored = mirror(queue, uplo, &mut whole, &[&copied])?;
    gemm(queue, alpha, &whole, b, beta, c, &[&mirrored])
}
