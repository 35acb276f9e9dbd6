//! The decomposition of a square matrix, through the eigenproblem of its bidiagonal form.

use super::bidiagonal::{Bidiagonal, program};
use crate::array::{MatMut, MatRef, Matrix, Real, Scalar, Tiles, Vector};
use crate::error::Result;
use crate::kernels::shared::BIDIAGONAL_REST;
use crate::lapack::Trans;
use crate::lapack::eigen::{bisect, divide, scale_to_unit};
use crate::lapack::householder::Reflectors;
use crate::lapack::qr::Qr;
use crate::ops::copy;
use crate::runtime::{Event, Queue};

/// Writes the singular values of `a`, and U and V if `vectors` has room for them.
pub(super) fn decompose<T: Real>(
    queue: &Queue,
    a: MatRef<'_, T>,
    mut values: MatMut<'_, T>,
    vectors: Option<[MatMut<'_, T>; 2]>,
    info: &mut Scalar<i32>,
    ready: &Event,
) -> Result<Event> {
    let n = a.nrows();
    let mut work = Matrix::padded_workspace(queue, n, n, &[ready])?;
    let copied = copy(queue, a, &mut work, &[ready])?;
    let (largest, scaled) = scale_to_unit(queue, work.view_mut(), info, &copied)?;
    let (Bidiagonal { couplings, left, right }, reduced) = Bidiagonal::reduce(queue, work, BIDIAGONAL_REST, &scaled)?;

    let (mut zeros, mut spectrum) =
        (Vector::workspace(queue, 2 * n, &[ready])?, Vector::workspace(queue, 2 * n, &[ready])?);
    let (cleared, tridiagonal) = (zeros.zero(queue, &[&reduced])?, (&zeros, &couplings));
    let solved = match vectors {
        None => bisect(queue, tridiagonal, spectrum.view_mut().slice(..n)?.as_col(), &cleared)?,
        Some([u, v]) => {
            // The eigenvector of −σ has the entries of v and of −u in turn.
            let mut pairs = Matrix::workspace(queue, 2 * n, 2 * n, &[ready])?;
            let conquered =
                divide::solve(queue, tridiagonal, spectrum.view_mut().as_col(), pairs.view_mut(), &cleared)?;
            let [even, odd] = [0, 1].map(|row| pairs.view().block(row.., ..n).map(|rows| rows.every(2)));
            let found = transform_back(queue, even?, false, Reflectors(right.view()), v, &conquered)?;
            Event::join([found, transform_back(queue, odd?, true, Reflectors(left.view()), u, &conquered)?])?
        }
    };
    program(queue)?.take_values(&largest, &spectrum, &mut values).run_items(queue, n, &[&solved])
}

/// Makes the bidiagonal matrix's singular `vectors` orthonormal, and takes them to those of the whole.
///
/// The eigenvectors of σ and −σ mix by about ε/σ, so the halves of those of small values are not orthogonal. A QR in
/// the order of falling values moves each by that much, and so changes the product by about ε.
fn transform_back<T: Real>(
    queue: &Queue,
    vectors: MatRef<'_, T>,
    is_negated: bool,
    reflectors: Reflectors<'_, T>,
    mut out: MatMut<'_, T>,
    ready: &Event,
) -> Result<Event> {
    let (factors, factored) = Qr::new(queue, vectors, &mut Scalar::workspace(queue, &[ready])?, ready)?;
    let formed = factors.reflectors()?.form(queue, out.view_mut(), &factored)?;
    let ((tiles, groups), diagonal) =
        (Tiles::cover(out.shape(), true, queue.group_size()), factors.r.view().diagonal());
    let signed = program(queue)?.match_signs(tiles, is_negated, &diagonal, &mut out).run(queue, groups, &[&formed])?;
    reflectors.apply(queue, Trans::No, out, &signed)
}

/// Takes this way with a matrix that is small enough for a simulator.
#[cfg(test)]
pub(crate) fn exercise_bidiagonal_svd<T: Real>(
    queue: &Queue,
    a: MatRef<'_, T>,
    info: &mut Scalar<i32>,
) -> Result<Event> {
    let (n, matrix) = (a.nrows(), |cols| Matrix::workspace(queue, a.nrows(), cols, &[]));
    let (mut u, mut v, (work, copied)) = (matrix(n)?, matrix(n)?, a.packed(queue, &[])?);
    Bidiagonal::reduce(queue, work, 1, &copied)?;
    decompose(queue, a, matrix(1)?.view_mut(), Some([u.view_mut(), v.view_mut()]), info, &Event::default())
}
