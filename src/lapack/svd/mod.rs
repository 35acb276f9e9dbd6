//! The singular value decomposition. A matrix that is not square is first reduced by QR to one that is.

mod bidiagonal;
mod solve;
mod square;

pub use solve::{least_squares, pseudoinverse};
#[cfg(test)]
pub(crate) use square::exercise_bidiagonal_svd;

use super::householder::Reflectors;
use super::qr::Qr;
use super::small;
use crate::array::{AsMatMut, AsMatRef, AsVecMut, MatMut, MatRef, Real, Scalar};
use crate::error::Result;
use crate::ops::fill;
use crate::runtime::{Event, Queue};

/// Up to this side, one launch of Jacobi rotations is faster than the many that a bidiagonal form takes.
const JACOBI_SIDE: usize = 32;

/// Decomposes the m×n matrix `a` as `U·diag(values)·Vᵀ`, with the k values descending, where k is the lesser of m and
/// n. `u` is m×k or m×m, and `vt` is k×n or n×n. Their vectors are orthonormal whatever the rank.
///
/// Each value is right to a small multiple of ε times the largest. `info` becomes 0, or −1 if `a` holds NaN or infinity;
/// the values are then NaN. It takes workspace for A, and for about 15·k² elements.
///
/// ```
/// # use clflow::{Matrix, Queue, Scalar, Vector, lapack, ndarray::array};
/// # let queue = Queue::new()?;
/// let a = Matrix::from_ndarray(&queue, &array![[0.0_f32, 3.0], [0.0, 4.0], [2.0, 0.0]])?;
/// let (mut u, mut vt) = (Matrix::zeros(&queue, 3, 2)?, Matrix::zeros(&queue, 2, 2)?);
/// let (mut values, mut info) = (Vector::zeros(&queue, 2)?, Scalar::new(&queue, 0)?);
/// let decomposed = lapack::svd(&queue, &a, &mut u, &mut values, &mut vt, &mut info, &[])?;
/// assert!((values.get(&queue, 0, &[&decomposed])? - 5.0).abs() < 1e-5);
/// assert!((u.get(&queue, (1, 0), &[&decomposed])?.abs() - 0.8).abs() < 1e-5);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn svd<T: Real>(
    queue: &Queue,
    a: impl AsMatRef<T>,
    mut u: impl AsMatMut<T>,
    mut values: impl AsVecMut<T>,
    mut vt: impl AsMatMut<T>,
    info: &mut Scalar<i32>,
    deps: &[&Event],
) -> Result<Event> {
    let queue = &queue.call("svd");
    let site = queue.site();
    let (a, u, values, vt) = (a.as_mat_ref(), u.as_mat_mut(), values.as_mat_mut(), vt.as_mat_mut());
    let ((rows, cols), (u_cols, vt_rows)) = (a.shape(), vector_counts(a.shape(), (u.ncols(), vt.nrows())));
    u.view().expect("U", (rows, u_cols), site).and(vt.view().expect("Vᵀ", (vt_rows, cols), site))?;
    values.view().expect("the values", (rows.min(cols), 1), site)?;
    let ready =
        queue.admit(&[a.access()], &[u.access(), values.access(), vt.access(), info.as_mat_mut().access()], deps)?;
    match rows >= cols {
        true => decompose(queue, a, values, Some([u, vt.t()]), info, &ready),
        false => decompose(queue, a.t(), values, Some([vt.t(), u]), info, &ready),
    }
}

/// The columns of U and the rows of Vᵀ in the forms that the `given` ones ask for.
pub(crate) fn vector_counts((rows, cols): (usize, usize), given: (usize, usize)) -> (usize, usize) {
    let full_or_thin = |given, full| if given == full { full } else { rows.min(cols) };
    (full_or_thin(given.0, rows), full_or_thin(given.1, cols))
}

/// As [`svd`], without the vectors.
///
/// ```
/// # use clflow::{Matrix, Queue, Scalar, Vector, lapack, ndarray::array};
/// # let queue = Queue::new()?;
/// let a = Matrix::from_ndarray(&queue, &array![[3.0_f32, 4.0]])?;
/// let (mut values, mut info) = (Vector::zeros(&queue, 1)?, Scalar::new(&queue, 0)?);
/// let found = lapack::svd_values(&queue, &a, &mut values, &mut info, &[])?;
/// assert!((values.get(&queue, 0, &[&found])? - 5.0).abs() < 1e-5);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn svd_values<T: Real>(
    queue: &Queue,
    a: impl AsMatRef<T>,
    mut values: impl AsVecMut<T>,
    info: &mut Scalar<i32>,
    deps: &[&Event],
) -> Result<Event> {
    let (queue, a, values) = (&queue.call("svd_values"), a.as_mat_ref(), values.as_mat_mut());
    values.view().expect("the values", (a.nrows().min(a.ncols()), 1), queue.site())?;
    let ready = queue.admit(&[a.access()], &[values.access(), info.as_mat_mut().access()], deps)?;
    decompose(queue, if a.nrows() >= a.ncols() { a } else { a.t() }, values, None, info, &ready)
}

/// Decomposes `a`, which is not wide. `vectors` are U and V.
fn decompose<T: Real>(
    queue: &Queue,
    a: MatRef<'_, T>,
    values: MatMut<'_, T>,
    vectors: Option<[MatMut<'_, T>; 2]>,
    info: &mut Scalar<i32>,
    ready: &Event,
) -> Result<Event> {
    let (rows, n) = a.shape();
    if n == 0 {
        let cleared = info.set(queue, 0, &[ready])?;
        return vectors.map_or(Ok(cleared.clone()), |[u, _]| Reflectors(a).form(queue, u, &cleared));
    }
    if rows <= JACOBI_SIDE {
        return small::svd(
            queue,
            a.repeat(1),
            values.t(),
            vectors.map(|both| both.map(MatMut::alone)),
            info.as_mat_mut(),
            ready,
        );
    }
    if rows == n {
        return square::decompose(queue, a, values, vectors, info, ready);
    }
    let (factors, factored) = Qr::new(queue, a, info, ready)?;
    let Some([mut u, v]) = vectors else { return decompose(queue, factors.r.view(), values, None, info, &factored) };
    let is_thin = u.ncols() == n;
    let mut done = factored;
    if !is_thin {
        done = fill(queue, &mut u, T::ZERO, &[&done])?;
        done = fill(queue, u.view_mut().diagonal(), T::ONE, &[&done])?;
    }
    done = decompose(queue, factors.r.view(), values, Some([u.view_mut().block(..n, ..n)?, v]), info, &done)?;
    match is_thin {
        true => factors.reflectors()?.expand(queue, u, &done),
        false => factors.reflectors()?.apply(queue, super::Trans::No, u, &done),
    }
}
