//! Small matrices, which take a GPU one launch of Jacobi's method where a tridiagonal form would take forty.

use super::syevd;
use crate::array::{AsMatMut, MatMut, MatRef, Matrix, Real, Scalar, Uplo, Vector};
use crate::error::Result;
use crate::kernels::jacobi::Program;
use crate::kernels::shared::{JACOBI_ROWS, JACOBI_SIDE};
use crate::runtime::{Event, Queue};

pub(super) fn is_small(queue: &Queue, n: usize) -> bool {
    (1..=JACOBI_SIDE).contains(&n) && !queue.capabilities().is_serial()
}

/// Diagonalises the lower triangle of `a`. `vectors` and `info` may be empty.
pub(super) fn rotate<T: Real>(
    queue: &Queue,
    a: MatRef<'_, T>,
    [mut values, mut vectors]: [MatMut<'_, T>; 2],
    mut info: MatMut<'_, i32>,
    ready: &Event,
) -> Result<Event> {
    let groups = vectors.nrows().div_ceil(JACOBI_ROWS).max(1);
    Program::new(queue, &[])?.jacobi(&a, &mut values, &mut vectors, &mut info).run(queue, groups, &[ready])
}

/// The ascending eigenvalues and the eigenvectors of the lower triangle of `a`, for callers inside the library.
pub(crate) fn eigenpairs<T: Real>(
    queue: &Queue,
    a: MatRef<'_, T>,
    ready: &Event,
) -> Result<(Vector<T>, Matrix<T>, Event)> {
    let n = a.nrows();
    let mut values = Vector::workspace(queue, n, &[ready])?;
    if is_small(queue, n) {
        let mut vectors = Matrix::workspace(queue, n, n, &[ready])?;
        let found = rotate(queue, a, [values.as_mat_mut(), vectors.view_mut()], a.nothing().written(), ready)?;
        return Ok((values, vectors, found));
    }
    let ((mut vectors, copied), mut info) = (a.packed(queue, &[ready])?, Scalar::workspace(queue, &[ready])?);
    let found = syevd(queue, Uplo::Lower, &mut vectors, &mut values, &mut info, &[&copied])?;
    Ok((values, vectors, found))
}
