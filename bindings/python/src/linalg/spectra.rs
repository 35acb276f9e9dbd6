//! Eigenvalues and singular values, and what follows from them.

use clflow::lapack::{self, Norm};
use clflow::ndarray::{Array1, ArrayView1};
use clflow::{Matrix, Queue, Real, Result, StackRef, Uplo, Vector, batched, ops};

use super::{Made, codes, table};

/// The values, and the vectors, of which there are none unless they are `wanted`.
pub fn eigenpairs<T: Real>(queue: &Queue, uplo: Uplo, a: StackRef<'_, T>, wanted: bool) -> Result<[Matrix<T>; 2]> {
    let (count, n, _) = a.shape();
    let (mut values, mut info) = (table(queue, count, n)?, codes(queue, count)?);
    let mut vectors = if wanted { Made::copy(queue, a) } else { Made::new(queue, (count, 0, 0)) }?;
    match wanted {
        true => batched::syevd(queue, uplo, vectors.stack()?, &mut values, &mut info, &[]),
        false => batched::syevd_values(queue, uplo, a, &mut values, &mut info, &[]),
    }?;
    batched::check(queue, &info, &[]).map(|()| [values, vectors.matrix])
}

pub fn generalised_eigenpairs<T: Real>(
    queue: &Queue,
    uplo: Uplo,
    a: StackRef<'_, T>,
    b: StackRef<'_, T>,
) -> Result<[Matrix<T>; 2]> {
    let ((count, n, _), mut vectors, mut factors) = (a.shape(), Made::copy(queue, a)?, Made::copy(queue, b)?);
    let (mut values, info) = (table(queue, count, n)?, codes(queue, count)?);
    for k in 0..count {
        let (a, b) = (vectors.stack()?.member(k)?, factors.stack()?.member(k)?);
        lapack::sygvd(queue, uplo, a, b, values.view_mut().row(k)?, &mut info.element(k)?, &[])?;
    }
    batched::check(queue, &info, &[]).map(|()| [values, vectors.matrix])
}

/// U has `u_cols` columns, and Vᵀ `vt_rows` rows.
pub fn svd<T: Real>(queue: &Queue, a: StackRef<'_, T>, u_cols: usize, vt_rows: usize) -> Result<[Matrix<T>; 3]> {
    let (count, rows, cols) = a.shape();
    let (mut u, mut vt) = (Made::new(queue, (count, rows, u_cols))?, Made::new(queue, (count, vt_rows, cols))?);
    let (mut values, mut info) = (table(queue, count, rows.min(cols))?, codes(queue, count)?);
    batched::svd(queue, a, u.stack()?, &mut values, vt.stack()?, &mut info, &[])?;
    batched::check(queue, &info, &[]).map(|()| [u.matrix, values, vt.matrix])
}

pub fn singular_values<T: Real>(queue: &Queue, a: StackRef<'_, T>) -> Result<[Matrix<T>; 1]> {
    let (count, rows, cols) = a.shape();
    let (mut values, mut info) = (table(queue, count, rows.min(cols))?, codes(queue, count)?);
    batched::svd_values(queue, a, &mut values, &mut info, &[])?;
    batched::check(queue, &info, &[]).map(|()| [values])
}

fn upload<T: Real>(queue: &Queue, cutoffs: ArrayView1<'_, f64>) -> Result<Vector<T>> {
    Vector::from_ndarray(queue, &cutoffs.mapv(T::from_f64))
}

pub fn pseudoinverse<T: Real>(
    queue: &Queue,
    a: StackRef<'_, T>,
    cutoffs: ArrayView1<'_, f64>,
) -> Result<[Matrix<T>; 1]> {
    let (mut inverses, mut info) = (Made::new(queue, a.t().shape())?, codes(queue, a.shape().0)?);
    batched::pseudoinverse(queue, a, upload(queue, cutoffs)?, inverses.stack()?, &mut info, &[])?;
    batched::check(queue, &info, &[]).map(|()| [inverses.matrix])
}

pub fn ranks<T: Real>(
    queue: &Queue,
    a: StackRef<'_, T>,
    [absolute, relative]: [ArrayView1<'_, f64>; 2],
) -> Result<Array1<i32>> {
    let ([values], mut ranks) = (singular_values(queue, a)?, codes(queue, a.shape().0)?);
    batched::rank(queue, &values, upload::<T>(queue, absolute)?, upload::<T>(queue, relative)?, &mut ranks, &[])?;
    ranks.to_ndarray(queue, &[])
}

/// By NumPy's `order`, where 0 stands for Frobenius's norm.
pub fn conditions<T: Real>(queue: &Queue, a: StackRef<'_, T>, order: f64) -> Result<[Matrix<T>; 1]> {
    let mut out = table(queue, a.shape().0, 1)?;
    let norm = match order {
        0.0 => Norm::Frobenius,
        1.0 => Norm::One,
        -1.0 => Norm::MinusOne,
        f64::INFINITY => Norm::Infinity,
        f64::NEG_INFINITY => Norm::MinusInfinity,
        -2.0 => Norm::MinusTwo,
        _ => Norm::Two,
    };
    batched::condition(queue, norm, a, out.view_mut().col(0)?, &[]).map(|_| [out])
}

pub fn is_finite<T: Real>(queue: &Queue, a: StackRef<'_, T>) -> Result<bool> {
    let (mut sizes, mut largest) = (table(queue, a.shape().0, 1)?, clflow::Scalar::new(queue, T::ZERO)?);
    batched::lange(queue, Norm::Largest, a, sizes.view_mut().col(0)?, &[])?;
    ops::reduce(queue, ops::Reduction::Max, &sizes, &mut largest, &[])?;
    Ok(largest.get(queue, &[])? < T::infinity())
}
