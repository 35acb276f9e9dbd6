//! Gaussian process regression, with a covariance kernel of its own in the same graph as the library's primitives.
//!
//! Every dependency is spelled out, and the queue refuses a call that lacks one.

use clflow::blas::{Diag, axpy, gemv, trsm};
use clflow::lapack::{self, potrf};
use clflow::ndarray::Array1;
use clflow::ops::{Reduction, reduce_cols};
use clflow::{Context, Event, Hazards, Matrix, Queue, Result, Scalar, Uplo, Vector};

const LENGTH_SCALE: f32 = 1.0;
const NOISE_VARIANCE: f32 = 1e-3;

const SQUARED_EXPONENTIAL: &str = "
    __kernel void covariance(MATRIX(const float, s), MATRIX(const float, t), float length_scale, MATRIX(float, k)) {
        long i = get_global_id(0), j = get_global_id(1);
        if (i >= ROWS(k) || j >= COLS(k)) return;
        float distance = (ITEM(s, i) - ITEM(t, j)) / length_scale;
        AT(k, i, j) = exp(-distance * distance / 2);
    }";

/// The covariance of each point of `s` with each point of `t`.
fn covariance(queue: &Queue, s: &Vector<f32>, t: &Vector<f32>) -> Result<(Matrix<f32>, Event)> {
    let mut k = Matrix::zeros(queue, s.len(), t.len())?;
    let kernel = queue.context().program(SQUARED_EXPONENTIAL)?.kernel("covariance");
    let launch = kernel.read(s).read(t).value(LENGTH_SCALE).write(&mut k).grid([s.len(), t.len()], [16, 4]);
    // SAFETY: the arguments match the parameters, and the kernel stays within k, whose sides are the lengths of s and
    // t.
    let computed = unsafe { launch.enqueue(queue, &[]) }?;
    Ok((k, computed))
}

fn main() -> Result<()> {
    let queue = &Queue::builder(&Context::new()?).hazards(Hazards::Report).build();
    let (seen, asked) = (Array1::linspace(0.0_f32, 10.0, 150), Array1::linspace(0.5_f32, 14.0, 10));
    let (x, x_new) = (Vector::from_ndarray(queue, &seen)?, Vector::from_ndarray(queue, &asked)?);
    let mut y = Vector::from_ndarray(queue, &seen.sin())?;
    let noise = Vector::from_ndarray(queue, &Array1::from_elem(seen.len(), NOISE_VARIANCE))?;
    let (mut mean, mut explained) = (Vector::zeros(queue, asked.len())?, Vector::zeros(queue, asked.len())?);
    let mut info = Scalar::new(queue, 0)?;

    // With K + σ²·I = L·Lᵀ and V = L⁻¹·K*, the mean is Vᵀ·L⁻¹·y and the variance is 1 less the column sums of V².
    let ((mut k, covered), (mut v, crossed)) = (covariance(queue, &x, &x)?, covariance(queue, &x, &x_new)?);
    let regularised = axpy(queue, 1.0, &noise, k.view_mut().diagonal(), &[&covered])?;
    let factored = potrf(queue, Uplo::Lower, &mut k, &mut info, &[&regularised])?;
    let whitened_y = trsm(queue, Uplo::Lower, Diag::NonUnit, 1.0, &k, &mut y, &[&factored])?;
    let whitened_v = trsm(queue, Uplo::Lower, Diag::NonUnit, 1.0, &k, &mut v, &[&factored, &crossed])?;
    let averaged = gemv(queue, 1.0, v.t(), &y, 0.0, &mut mean, &[&whitened_y, &whitened_v])?;
    let summed = reduce_cols(queue, Reduction::SumOfSquares, &v, &mut explained, &[&whitened_v])?;

    lapack::check(queue, &info, &[&factored])?;
    let mean = mean.to_ndarray(queue, &[&averaged])?;
    let deviation = (1.0 - explained.to_ndarray(queue, &[&summed])?).sqrt();
    println!("    x   sin x    mean      sd");
    for ((x, mean), deviation) in asked.iter().zip(mean).zip(deviation) {
        println!("{x:5.1} {:7.3} {mean:7.3} {deviation:7.3}", x.sin());
        assert!((mean - x.sin()).abs() < 3.0 * deviation, "the truth should lie within three deviations");
    }
    Ok(())
}
