//! Eigenpairs for callers inside the library, who often have a small matrix and wait for the result.

use super::syevd;
use crate::array::{MatRef, Matrix, Real, Scalar, Uplo, Vector};
use crate::error::Result;
use crate::kernels::jacobi::Program;
use crate::kernels::shared::{JACOBI_ROWS, JACOBI_SIDE};
use crate::runtime::{Event, Queue};

/// The ascending eigenvalues and the eigenvectors of the lower triangle of `a`, whose largest entries are near 1.
///
/// A small one takes a GPU one launch, where [`syevd`] would take forty.
pub(crate) fn eigenpairs<T: Real>(
    queue: &Queue,
    a: MatRef<'_, T>,
    ready: &Event,
) -> Result<(Vector<T>, Matrix<T>, Event)> {
    let n = a.nrows();
    let mut values = Vector::workspace(queue, n, &[ready])?;
    if n <= JACOBI_SIDE && !queue.capabilities().is_serial() {
        let mut vectors = Matrix::workspace(queue, n, n, &[ready])?;
        let rotate = Program::new(queue, &[])?.jacobi(&a, &mut values, &mut vectors);
        let found = rotate.run(queue, n.div_ceil(JACOBI_ROWS), &[ready])?;
        return Ok((values, vectors, found));
    }
    let ((mut vectors, copied), mut info) = (a.packed(queue, &[ready])?, Scalar::workspace(queue, &[ready])?);
    let found = syevd(queue, Uplo::Lower, &mut vectors, &mut values, &mut info, &[&copied])?;
    Ok((values, vectors, found))
}
