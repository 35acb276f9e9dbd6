//! `clflow.linalg`, on arrays that are on the device.

use clflow::ndarray::Order;
use clflow::{Scalar, Uplo, Vector, blas, lapack, ops};
use pyo3::prelude::*;

use crate::array::{Matrix, zeros};
use crate::process::run;
use crate::queue::Queue;
use crate::typed::Number;

#[pyfunction]
pub fn matmul(py: Python<'_>, queue: &Queue, a: &Matrix, b: &Matrix) -> PyResult<Matrix> {
    let queue = &*queue.queue;
    typed!(&*a.matrix, |a, T| {
        let b = T::pick(&b.matrix)?;
        let multiply = || {
            let mut c = zeros(queue, (a.nrows(), b.ncols()), Order::RowMajor)?;
            blas::gemm(queue, 1.0, a, b, 0.0, &mut c, &[]).map(|_| c)
        };
        Ok(Matrix::new(T::wrap(run(py, multiply)?)))
    })
}

#[pyfunction]
pub fn cholesky(py: Python<'_>, queue: &Queue, a: &Matrix) -> PyResult<Matrix> {
    let queue = &*queue.queue;
    typed!(&*a.matrix, |a, T| {
        let factor = || {
            let (mut lower, mut info) = (a.copy(queue, &[])?.0, Scalar::new(queue, 0)?);
            lapack::potrf(queue, Uplo::Lower, &mut lower, &mut info, &[])?;
            ops::keep_triangle(queue, Uplo::Lower, &mut lower, &[])?;
            lapack::check(queue, &info, &[]).map(|()| lower)
        };
        Ok(Matrix::new(T::wrap(run(py, factor)?)))
    })
}

#[pyfunction]
pub fn eigh(py: Python<'_>, queue: &Queue, a: &Matrix) -> PyResult<(Matrix, Matrix)> {
    let queue = &*queue.queue;
    typed!(&*a.matrix, |a, T| {
        let decompose = || {
            let (mut vectors, mut info) = (a.copy(queue, &[])?.0, Scalar::new(queue, 0)?);
            let mut values = Vector::zeros(queue, a.nrows())?;
            lapack::syevd(queue, Uplo::Lower, &mut vectors, &mut values, &mut info, &[])?;
            lapack::check(queue, &info, &[])?;
            Ok((clflow::Matrix::from_buffer(values, a.nrows(), 1, Order::ColumnMajor)?, vectors))
        };
        let (values, vectors) = run(py, decompose)?;
        Ok((Matrix::new(T::wrap(values)), Matrix::new(T::wrap(vectors))))
    })
}
