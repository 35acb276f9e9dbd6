//! Products, and the triangular and orthogonal factorisations.

use clflow::blas::{self, Diag};
use clflow::lapack::{self, Norm, Trans};
use clflow::ndarray::{Array2, Order};
use clflow::{Error, Matrix, Queue, Real, Result, Scalar, StackRef, Uplo, Vector, batched, ops};

use super::{Made, check_regular, codes, table};
use crate::array::blank;

pub fn matmul<T: Real>(queue: &Queue, a: StackRef<'_, T>, b: StackRef<'_, T>) -> Result<[Matrix<T>; 1]> {
    let (count, rows, _) = a.shape();
    let mut c = blank(queue, (count * rows, b.shape().2), Order::RowMajor)?;
    match count {
        1 => blas::gemm(queue, T::ONE, a.member(0)?, b.member(0)?, T::ZERO, &mut c, &[]),
        _ => batched::gemm(queue, T::ONE, a, b, T::ZERO, c.view_mut().stack(count)?, &[]),
    }
    .map(|_| [c])
}

pub fn trmm<T: Real>(
    queue: &Queue,
    (uplo, diag): (Uplo, Diag),
    a: StackRef<'_, T>,
    b: StackRef<'_, T>,
) -> Result<[Matrix<T>; 1]> {
    let mut product = Made::copy(queue, b)?.matrix;
    blas::trmm(queue, uplo, diag, T::ONE, a.member(0)?, &mut product, &[]).map(|_| [product])
}

pub fn symm<T: Real>(queue: &Queue, uplo: Uplo, a: StackRef<'_, T>, b: StackRef<'_, T>) -> Result<[Matrix<T>; 1]> {
    let mut product = Made::new(queue, b.shape())?.matrix;
    blas::symm(queue, uplo, T::ONE, a.member(0)?, b.member(0)?, T::ZERO, &mut product, &[]).map(|_| [product])
}

pub fn trtri<T: Real>(queue: &Queue, (uplo, diag): (Uplo, Diag), a: StackRef<'_, T>) -> Result<[Matrix<T>; 1]> {
    let (mut inverse, info) = (Made::copy(queue, a)?.matrix, codes(queue, 1)?);
    lapack::trtri(queue, uplo, diag, &mut inverse, &mut info.element(0)?, &[])?;
    ops::keep_triangle(queue, uplo, &mut inverse, &[])?;
    if diag == Diag::Unit {
        ops::fill(queue, inverse.view_mut().diagonal(), T::ONE, &[])?;
    }
    check_regular(queue, &info).map(|()| [inverse])
}

pub fn cholesky<T: Real>(queue: &Queue, uplo: Uplo, a: StackRef<'_, T>) -> Result<[Matrix<T>; 1]> {
    let (mut factors, mut info) = (Made::new(queue, a.shape())?, codes(queue, a.shape().0)?);
    batched::cholesky(queue, uplo, a, factors.stack()?, &mut info, &[])?;
    batched::check(queue, &info, &[]).map(|()| [factors.matrix])
}

fn factor_lu<T: Real>(queue: &Queue, a: StackRef<'_, T>) -> Result<(Made<T>, Matrix<i32>, Vector<i32>)> {
    let (count, rows, cols) = a.shape();
    let (mut lu, mut pivots, mut info) =
        (Made::copy(queue, a)?, table(queue, count, rows.min(cols))?, codes(queue, count)?);
    batched::getrf(queue, lu.stack()?, &mut pivots, &mut info, &[]).map(|_| (lu, pivots, info))
}

/// The factors, the pivots, and the first pivot that is zero.
pub fn lu<T: Real>(queue: &Queue, a: StackRef<'_, T>) -> Result<(Matrix<T>, Array2<i32>, Option<usize>)> {
    let (lu, pivots, info) = factor_lu(queue, a)?;
    let zero = match check_regular(queue, &info) {
        Err(Error::Singular { pivot, .. }) => Some(pivot),
        outcome => outcome.map(|()| None)?,
    };
    Ok((lu.matrix, pivots.to_ndarray(queue, &[])?, zero))
}

/// The determinants, their signs and their logarithms.
pub fn determinants<T: Real>(queue: &Queue, a: StackRef<'_, T>) -> Result<[Matrix<T>; 3]> {
    let ((mut lu, pivots, _), column) = (factor_lu(queue, a)?, || table(queue, a.shape().0, 1));
    let (lu, [mut whole, mut signs, mut logarithms]) = (lu.stack()?, [column()?, column()?, column()?]);
    batched::determinant(queue, lu.view(), &pivots, whole.view_mut().col(0)?, &[])?;
    batched::signed_log_determinant(
        queue,
        lu.view(),
        &pivots,
        signs.view_mut().col(0)?,
        logarithms.view_mut().col(0)?,
        &[],
    )?;
    Ok([whole, signs, logarithms])
}

/// The estimate of the reciprocal condition, and the growth, from `a` and its factors.
pub fn lu_quality<T: Real>(queue: &Queue, a: StackRef<'_, T>, lu: StackRef<'_, T>) -> Result<[Matrix<T>; 2]> {
    let (a, lu, mut norm) = (a.member(0)?, lu.member(0)?, Scalar::new(queue, T::ZERO)?);
    let (rcond, growth) = (table(queue, 1, 1)?, table(queue, 1, 1)?);
    lapack::lange(queue, Norm::One, a, &mut norm, &[])?;
    lapack::gecon(queue, lu, &norm, &mut rcond.element((0, 0))?, &[])?;
    lapack::lange(queue, Norm::Largest, a, &mut norm, &[])?;
    lapack::lu_growth(queue, lu, &norm, &mut growth.element((0, 0))?, &[])?;
    Ok([rcond, growth])
}

/// Q has `q_cols` columns, and R `r_rows` rows.
pub fn qr<T: Real>(queue: &Queue, a: StackRef<'_, T>, q_cols: usize, r_rows: usize) -> Result<[Matrix<T>; 2]> {
    let (count, rows, cols) = a.shape();
    let (mut q, mut r) = (Made::new(queue, (count, rows, q_cols))?, Made::new(queue, (count, r_rows, cols))?);
    batched::qr(queue, a, q.stack()?, r.stack()?, codes(queue, count)?, &[]).map(|_| [q.matrix, r.matrix])
}

/// The transposes of the compact factors, and tau.
pub fn compact_qr<T: Real>(queue: &Queue, a: StackRef<'_, T>) -> Result<[Matrix<T>; 2]> {
    let (count, rows, cols) = a.shape();
    let (mut factors, mut tau) = (Made::copy(queue, a.t())?, table(queue, count, rows.min(cols))?);
    batched::geqrf(queue, factors.stack()?.t(), &mut tau, codes(queue, count)?, &[]).map(|_| [factors.matrix, tau])
}

/// From what [`compact_qr`] gave.
pub fn ormqr<T: Real>(queue: &Queue, trans: Trans, [factors, tau, c]: [StackRef<'_, T>; 3]) -> Result<[Matrix<T>; 1]> {
    let mut product = Made::copy(queue, c)?.matrix;
    lapack::ormqr(queue, trans, factors.member(0)?.t(), tau.member(0)?.col(0)?, &mut product, &[]).map(|_| [product])
}
