//! Linear systems.

use clflow::blas::{self, Diag};
use clflow::lapack::{self, Trans};
use clflow::ndarray::ArrayView2;
use clflow::ops::{self, Reduction};
use clflow::{Matrix, Queue, Real, Result, Scalar, StackRef, Uplo, batched};

use super::{Made, check_regular, codes, table};

pub fn solve<T: Real>(queue: &Queue, a: StackRef<'_, T>, b: StackRef<'_, T>) -> Result<[Matrix<T>; 1]> {
    let (mut x, mut info) = (Made::copy(queue, b)?, codes(queue, a.shape().0)?);
    batched::solve(queue, a, x.stack()?, &mut info, &[])?;
    check_regular(queue, &info).map(|()| [x.matrix])
}

pub fn inverse<T: Real>(queue: &Queue, a: StackRef<'_, T>) -> Result<[Matrix<T>; 1]> {
    let (mut x, mut info) = (Made::new(queue, a.shape())?, codes(queue, a.shape().0)?);
    batched::inverse(queue, a, x.stack()?, &mut info, &[])?;
    check_regular(queue, &info).map(|()| [x.matrix])
}

pub fn lu_solve<T: Real>(
    queue: &Queue,
    trans: Trans,
    (lu, pivots): (StackRef<'_, T>, ArrayView2<'_, i32>),
    b: StackRef<'_, T>,
) -> Result<[Matrix<T>; 1]> {
    let mut x = Made::copy(queue, b)?;
    batched::getrs(queue, trans, lu, Matrix::from_ndarray(queue, pivots)?, x.stack()?, &[])?;
    Ok([x.matrix])
}

pub fn cholesky_solve<T: Real>(
    queue: &Queue,
    uplo: Uplo,
    factors: StackRef<'_, T>,
    b: StackRef<'_, T>,
) -> Result<[Matrix<T>; 1]> {
    let mut x = Made::copy(queue, b)?;
    batched::potrs(queue, uplo, factors, x.stack()?, &[])?;
    Ok([x.matrix])
}

pub fn triangular_solve<T: Real>(
    queue: &Queue,
    (uplo, diag): (Uplo, Diag),
    a: StackRef<'_, T>,
    b: StackRef<'_, T>,
) -> Result<[Matrix<T>; 1]> {
    let mut x = Made::copy(queue, b)?;
    batched::trsm(queue, uplo, diag, T::ONE, a, x.stack()?, &[])?;
    Ok([x.matrix])
}

/// Whether a member's diagonal has a zero, as the sign of its product then is.
pub fn has_zero_pivot<T: Real>(queue: &Queue, a: StackRef<'_, T>) -> Result<bool> {
    let ((count, n, _), mut least) = (a.shape(), Scalar::new(queue, T::ZERO)?);
    let (mut signs, logarithms) = (table(queue, count, 1)?, table(queue, count, 1)?.into_buffer());
    batched::signed_log_determinant(
        queue,
        a,
        Matrix::zeros(queue, count, n)?,
        signs.view_mut().col(0)?,
        logarithms,
        &[],
    )?;
    lapack::lange(queue, lapack::Norm::MinusInfinity, &signs, &mut least, &[])?;
    Ok(count > 0 && least.get(queue, &[])? == T::ZERO)
}

/// The solution, each column's sum of squared residuals, and the singular values; and the rank.
pub fn least_squares<T: Real>(
    queue: &Queue,
    a: StackRef<'_, T>,
    b: StackRef<'_, T>,
    cutoff: f64,
) -> Result<([Matrix<T>; 3], i32)> {
    let (mut residuals, a, b) = (Made::copy(queue, b)?.matrix, a.member(0)?, b.member(0)?);
    let (mut x, mut sums) = (table(queue, a.ncols(), b.ncols())?, table(queue, b.ncols(), 1)?);
    let (mut values, both) = (table(queue, a.nrows().min(a.ncols()), 1)?, codes(queue, 2)?);
    let (mut rank, mut info, cutoff) = (both.element(0)?, both.element(1)?, T::from_f64(cutoff));
    lapack::least_squares(queue, a, b, cutoff, &mut x, values.view_mut().col(0)?, &mut rank, &mut info, &[])?;
    blas::gemm(queue, -T::ONE, a, &x, T::ONE, &mut residuals, &[])?;
    ops::reduce_cols(queue, Reduction::SumOfSquares, &residuals, sums.view_mut().col(0)?, &[])?;
    lapack::check(queue, &info, &[])?;
    Ok(([x, sums, values], rank.get(queue, &[])?))
}
