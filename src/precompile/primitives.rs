//! Small calls that between them launch the primitives' kernels.

use super::{Case, scattered};
use crate::array::Real;
use crate::error::Result;
use crate::map::{Expr, Map};
use crate::{Matrix, Queue, Scalar, Uplo, Vector, batched, diagnostics, lapack, ops};

pub(super) fn cases<T: Real>() -> [Case; 5] {
    [diagnostics::run_cases::<T>, panels::<T>, spectra::<T>, stacks::<T>, elements::<T>]
}

/// A GPU has a program for each height of panel that it holds in registers.
fn panels<T: Real>(queue: &Queue) -> Result<()> {
    let mut info = Scalar::new(queue, 0)?;
    for (rows, cols) in (9..=15).map(|bits| (1 << bits, 16)).chain([(300, 300), (1 << 15, 70)]) {
        let (a, mut pivots) = (Matrix::from_ndarray(queue, &scattered::<T>(rows, cols))?, Vector::zeros(queue, cols)?);
        lapack::getrf(queue, a.copy(queue, &[])?.0, &mut pivots, &mut info, &[])?;
        lapack::geqrf(queue, a.copy(queue, &[])?.0, Vector::zeros(queue, cols)?, &mut info, &[])?;
        lapack::qr(queue, &a, Matrix::zeros(queue, rows, cols)?, Matrix::zeros(queue, cols, cols)?, &mut info, &[])?;
    }
    Ok(())
}

fn spectra<T: Real>(queue: &Queue) -> Result<()> {
    [20, 300].into_iter().try_for_each(|n| decompose::<T>(queue, 1, n))
}

/// Members that one group holds in registers, in local memory and in neither.
fn stacks<T: Real>(queue: &Queue) -> Result<()> {
    [3, 8, 16, 32, 64, 90].into_iter().try_for_each(|n| decompose::<T>(queue, 3, n))
}

fn decompose<T: Real>(queue: &Queue, count: usize, n: usize) -> Result<()> {
    let (given, blank) =
        (Matrix::from_ndarray(queue, &scattered::<T>(n, n))?, |cols| Matrix::zeros(queue, count * n, cols));
    let (mut first, mut second, mut sides) = (blank(n)?, blank(n)?, blank(1)?);
    let (a, mut x, mut y) =
        (given.view().repeat(count), first.view_mut().stack(count)?, second.view_mut().stack(count)?);
    let (mut info, mut values) = (Vector::zeros(queue, count)?, Matrix::zeros(queue, count, n)?);
    batched::gemm(queue, T::ONE, a, a, T::ZERO, x.view_mut(), &[])?;
    batched::syevd(queue, Uplo::Lower, x.view_mut(), &mut values, &mut info, &[])?;
    batched::cholesky(queue, Uplo::Lower, a, x.view_mut(), &mut info, &[])?;
    batched::qr(queue, a, x.view_mut(), y.view_mut(), &mut info, &[])?;
    batched::solve(queue, a, sides.view_mut().stack(count)?, &mut info, &[])?;
    batched::solve(queue, a, y.view_mut(), &mut info, &[])?;
    batched::condition(queue, lapack::Norm::One, a, Vector::zeros(queue, count)?, &[])?;
    batched::pseudoinverse(queue, a, Vector::zeros(queue, count)?, x, &mut info, &[]).map(drop)
}

/// With the maps behind the operators of Python's device arrays.
fn elements<T: Real>(queue: &Queue) -> Result<()> {
    type Operator<T> = for<'m> fn(Expr<'m, T>, Expr<'m, T>) -> Expr<'m, T>;

    let (a, mut out) = (Matrix::from_ndarray(queue, &scattered::<T>(9, 1))?, Matrix::zeros(queue, 9, 1)?);
    let operators: [Operator<T>; 6] =
        [|a, b| a + b, |a, b| a - b, |a, b| a * b, |a, b| a / b, |a, b| a.powf(b), |a, b| a.copysign(b)];
    for operator in operators {
        let map = Map::new();
        let (left, right) = (map.read(&a), map.read(&a));
        map.write(&mut out).set(operator(left, right));
        map.run(queue, &[])?;
    }
    ops::cast(queue, &a, Matrix::<f32>::zeros(queue, 9, 1)?, &[])?;
    ops::sort(queue, a.view().col(0)?, out.view_mut().col(0)?, &[]).map(drop)
}
