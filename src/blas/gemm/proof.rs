//! The product that an untested GPU must get right.

use crate::array::{Matrix, Real};
use crate::blas::trial::signs;
use crate::error::Result;
use crate::runtime::{Proof, Queue, programs};

pub(super) fn proof<T: Real>() -> Proof {
    Proof { work: "gemm", source: programs::GEMM, bytes: [size_of::<T>(); 2], is_right: is_right::<T> }
}

/// Several tiles and steps, each with a ragged edge. Sums of ±1 are exact.
fn is_right<T: Real>(queue: &Queue) -> Result<bool> {
    let (a, b) = (signs::<T>(139, 75, 1), signs::<T>(75, 133, 2));
    let mut c = Matrix::zeros(queue, a.nrows(), b.ncols())?;
    let (left, right) = (Matrix::from_ndarray(queue, &a)?, Matrix::from_ndarray(queue, &b)?);
    let done = super::gemm(queue, T::ONE, &left, &right, T::ZERO, &mut c, &[])?;
    Ok(c.to_ndarray(queue, &[&done])?.mapv(T::into_f64) == a.mapv(T::into_f64).dot(&b.mapv(T::into_f64)))
}
