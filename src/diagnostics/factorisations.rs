//! The cases of LU, QR, the SVD and stacks. Each gives its relative error.

use ndarray::{Array2, ArrayView2, Axis, s};

use super::reference::{Data, N, distance};
use crate::array::{Matrix, Real, Scalar, Uplo, Vector};
use crate::error::Result;
use crate::lapack::Trans;
use crate::{batched, lapack};

/// The columns of a tall matrix, and the side of a stack's members.
const FEW: usize = 9;

pub(super) fn lu<T: Real>(d: &Data<'_, T>) -> Result<f64> {
    // Upside down, it needs its pivots.
    let (q, a) = (d.queue, d.definite.slice(s![..;-1, ..]).to_owned());
    let (mut lu, mut pivots) = (d.matrix(&a)?, Vector::zeros(q, N)?);
    lapack::getrf(q, &mut lu, &mut pivots, &mut Scalar::new(q, 0)?, &[])?;
    let x = d.changed(&d.b, |q, b| lapack::getrs(q, Trans::No, &lu, &pivots, b, &[]))?;
    Ok(distance(a.dot(&x).view(), d.b.view()))
}

fn skew(q: ArrayView2<'_, f64>) -> f64 {
    distance(q.t().dot(&q).view(), Array2::eye(q.ncols()).view())
}

/// Of a matrix that is too tall for a group's registers.
pub(super) fn qr<T: Real>(d: &Data<'_, T>) -> Result<f64> {
    let a = Array2::from_shape_fn((N * (N / FEW + 4), FEW), |(i, j)| d.a[(i % N, (i / N * FEW + j) % N)]);
    let (mut q, mut r) = (Matrix::zeros(d.queue, a.nrows(), FEW)?, Matrix::zeros(d.queue, FEW, FEW)?);
    let done = lapack::qr(d.queue, d.matrix(&a)?, &mut q, &mut r, &mut Scalar::new(d.queue, 0)?, &[])?;
    let (q, r) = (d.read(q, &done)?, d.read(r, &done)?);
    Ok(distance(q.dot(&r).view(), a.view()) + skew(q.view()))
}

pub(super) fn svd<T: Real>(d: &Data<'_, T>) -> Result<f64> {
    let (q, mut values) = (d.queue, Vector::zeros(d.queue, N)?);
    let (mut u, mut vt) = (Matrix::zeros(q, N, N)?, Matrix::zeros(q, N, N)?);
    let done = lapack::svd(q, d.matrix(&d.a)?, &mut u, &mut values, &mut vt, &mut Scalar::new(q, 0)?, &[])?;
    let (u, values, vt) = (d.read(u, &done)?, d.read(values, &done)?, d.read(vt, &done)?);
    Ok(distance(u.dot(&(values * &vt)).view(), d.a.view()) + skew(u.view()) + skew(vt.t()))
}

/// Takes the diagonal blocks of a definite matrix apart in each way, and has a batched product put them together.
pub(super) fn stacks<T: Real>(d: &Data<'_, T>) -> Result<f64> {
    let (q, count) = (d.queue, N / FEW);
    let blocks = Array2::from_shape_fn((count * FEW, FEW), |(i, j)| d.definite[(i, i / FEW * FEW + j)]);
    let (given, mut info, mut values) = (d.matrix(&blocks)?, Vector::zeros(q, count)?, Matrix::zeros(q, count, FEW)?);
    let (a, mut first, mut second) = (given.view().stack(count)?, d.matrix(&blocks)?, d.matrix(&blocks)?);
    let (mut x, mut y) = (first.view_mut().stack(count)?, second.view_mut().stack(count)?);
    let product =
        |x, y| d.changed(&blocks, |q, c| batched::gemm(q, T::ONE, x, y, T::ZERO, c.view_mut().stack(count)?, &[]));
    let rows = |values: Array2<f64>| values.flatten().insert_axis(Axis(1)).to_owned();

    batched::syevd(q, Uplo::Lower, x.view_mut(), &mut values, &mut info, &[])?;
    let images = product(x.alias().t(), a)?;
    let transposed = d.changed(&blocks, |q, c| batched::copy(q, x.view().t(), c.view_mut().stack(count)?, &[]))?;
    let mut errors =
        vec![distance((transposed * rows(values.to_ndarray(q, &[])?.mapv(T::into_f64))).view(), images.view())];
    batched::svd(q, a, x.view_mut(), &mut values, y.view_mut(), &mut info, &[])?;
    let expected = d.changed(&blocks, |q, c| batched::copy(q, y.view(), c.view_mut().stack(count)?, &[]))?;
    let expected = expected * rows(values.to_ndarray(q, &[])?.mapv(T::into_f64));
    errors.push(distance(product(x.alias().t(), a)?.view(), expected.view()));
    batched::qr(q, a, x.view_mut(), y.view_mut(), &mut info, &[])?;
    errors.push(distance(product(x.alias(), y.alias())?.view(), blocks.view()));
    batched::cholesky(q, Uplo::Lower, a, x.view_mut(), &mut info, &[])?;
    errors.push(distance(product(x.alias(), x.alias().t())?.view(), blocks.view()));
    batched::copy(q, a, y.view_mut(), &[])?;
    batched::solve(q, x.view(), y.view_mut(), &mut info, &[])?;
    errors.push(distance(product(x.alias(), y.alias())?.view(), blocks.view()));
    Ok(errors.iter().sum())
}
