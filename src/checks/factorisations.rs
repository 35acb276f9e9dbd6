//! The part of the workload that launches the kernels of LU, QR, the SVD, stacks and PCA.

use super::workload::matrix;
use crate::blas::Diag;
use crate::kernels::shared::FAILURE_RUN;
use crate::lapack::{self, Norm, Trans};
use crate::{Matrix, Queue, Real, Result, Scalar, Uplo, Vector, batched};

/// The fewest rows that a group does not hold in registers.
fn too_tall<T>(queue: &Queue) -> usize {
    let is_held = |rows: &usize| lapack::Strip::choose::<T>(queue.capabilities(), *rows, 1).is_some();
    (10..).map(|bits| (1 << bits) + 1).find(|rows| !is_held(rows)).unwrap()
}

pub fn factors<T: Real>(queue: &Queue) -> Result<()> {
    let (mut info, mut norm, mut out) =
        (Scalar::workspace(queue, &[])?, Scalar::workspace(queue, &[])?, Scalar::workspace(queue, &[])?);
    let (mut a, mut pivots) = (matrix::<T>(queue, 17, 17, false)?, Vector::workspace(queue, 17, &[])?);
    lapack::lange(queue, Norm::Frobenius, &a, &mut norm, &[])?;
    lapack::getrf(queue, &mut a, &mut pivots, &mut info, &[])?;
    lapack::getrs(queue, Trans::No, &a, &pivots, matrix::<T>(queue, 17, 1, false)?, &[])?;
    lapack::determinant(queue, &a, &pivots, &mut out, &[])?;
    let mut corner = a.view_mut().block(..2, ..2)?;
    lapack::gecon(queue, &corner, &norm, &mut out, &[])?;
    lapack::lu_growth(queue, &corner, &norm, &mut out, &[])?;
    lapack::trtri(queue, Uplo::Upper, Diag::NonUnit, &mut corner, &mut info, &[])?;

    let (mut tall, mut tau) = (matrix::<T>(queue, too_tall::<T>(queue), 2, false)?, Vector::workspace(queue, 9, &[])?);
    lapack::getrf(queue, &mut tall, pivots.view_mut().slice(..2)?, &mut info, &[])?;
    lapack::qr(
        queue,
        &tall,
        Matrix::workspace(queue, tall.nrows(), 0, &[])?,
        Matrix::workspace(queue, 2, 2, &[])?,
        &mut info,
        &[],
    )?;
    lapack::geqrf(queue, a.view_mut().block(.., ..9)?, &mut tau, &mut info, &[])?;
    lapack::orgqr(queue, a.view().block(.., ..9)?, &tau, Matrix::workspace(queue, 17, 2, &[])?, &[])?;
    lapack::exercise_bidiagonal_svd(queue, matrix::<T>(queue, 3, 3, false)?.view(), &mut info)?;
    lapack::check(queue, &info, &[])
}

pub fn stacks<T: Real>(queue: &Queue) -> Result<()> {
    let blank = |rows, cols| Matrix::<T>::workspace(queue, rows, cols, &[]);
    let (given, mut first, mut second) = (matrix::<T>(queue, 3, 3, true)?, blank(9, 3)?, blank(9, 3)?);
    let (a, mut x, mut y) = (given.view().repeat(3), first.view_mut().stack(3)?, second.view_mut().stack(3)?);
    let (mut info, mut pivots) = (Vector::workspace(queue, 3, &[])?, Matrix::workspace(queue, 3, 3, &[])?);
    let (mut values, mut numbers) = (blank(3, 3)?, Vector::workspace(queue, 3, &[])?);
    batched::cholesky(queue, Uplo::Lower, a, x.view_mut(), &mut info, &[])?;
    batched::getrf(queue, x.view_mut(), &mut pivots, &mut info, &[])?;
    batched::qr(queue, a, x.view_mut(), y.view_mut(), &mut info, &[])?;
    batched::getrs(queue, Trans::Yes, a, &pivots, x.view_mut(), &[])?;
    batched::syevd(queue, Uplo::Upper, y.view_mut(), &mut values, &mut info, &[])?;
    batched::condition(queue, Norm::One, a, &mut numbers, &[])?;
    batched::pseudoinverse(queue, a, &numbers, x, &mut info, &[])?;
    batched::rank(queue, &values, &numbers, &numbers, pivots.view_mut().col(0)?, &[])?;
    let (square, mut product) = (matrix::<T>(queue, 9, 9, true)?, blank(27, 9)?);
    let (wide, mut sides) = (square.view().repeat(3), blank(18, 1)?);
    batched::gemm(queue, T::ONE, wide, wide, T::ZERO, product.view_mut().stack(3)?, &[])?;
    crate::ops::fill(queue, &mut sides, T::ONE, &[])?;
    batched::solve(queue, square.view().block(..6, ..6)?.repeat(3), sides.view_mut().stack(3)?, &mut info, &[])?;
    batched::check(queue, &info, &[]).and(batched::check(
        queue,
        Vector::from_ndarray(queue, &[0; FAILURE_RUN + 1])?,
        &[],
    ))
}

/// Two features that are equal but for a few ε, so that there is a second pass.
pub fn components<T: Real>(queue: &Queue) -> Result<()> {
    let x = ndarray::array![[1.0, 1.0], [-1.0, -1.0], [0.0, 8.0], [0.0, 0.0]];
    let entry = |(i, j)| T::from_f64(x[(i, j)]) * if i == 2 { T::epsilon() } else { T::ONE };
    crate::Pca::new().fit(queue, ndarray::Array2::from_shape_fn(x.dim(), entry)).map(drop)
}
