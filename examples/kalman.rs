//! A Kalman filter that tracks a point in the plane. The loop only enqueues: the host waits once, at the end.
//!
//! The queue's default policy orders calls that touch the same array, so the dependency lists can stay empty and the
//! steps read like the equations. Calls that share nothing still overlap.

use clflow::blas::{Diag, axpy, dot, gemm, gemv, syrk, trsm};
use clflow::lapack::{self, log_determinant, potrf};
use clflow::ndarray::{Array2, array};
use clflow::ops::{copy, mirror};
use clflow::{Matrix, Queue, Result, Scalar, Uplo, VecRef, Vector};
use rand::SeedableRng;
use rand::rngs::StdRng;
use rand_distr::{Distribution, StandardNormal};

const STEPS: usize = 200;
const VELOCITY: [f32; 2] = [1.0, -0.5];

/// x' = F·x + noise of covariance Q, observed as z = H·x + noise of covariance R.
struct Model {
    f: Matrix<f32>,
    q: Matrix<f32>,
    h: Matrix<f32>,
    r: Matrix<f32>,
}

struct Filter {
    /// The estimate and its covariance.
    x: Vector<f32>,
    p: Matrix<f32>,
    /// −2·ln of the observations' likelihood, less a constant. NaN if a factorisation has failed.
    deviance: Scalar<f32>,
    info: Scalar<i32>,
    // Workspace.
    fx: Vector<f32>,
    fp: Matrix<f32>,
    hp: Matrix<f32>,
    s: Matrix<f32>,
    innovation: Vector<f32>,
    term: Scalar<f32>,
}

impl Filter {
    fn new(queue: &Queue, model: &Model) -> Result<Self> {
        let (observed, states) = model.h.shape();
        Ok(Self {
            x: Vector::zeros(queue, states)?,
            p: Matrix::from_ndarray(queue, &(Array2::eye(states) * 100.0))?,
            deviance: Scalar::new(queue, 0.0)?,
            info: Scalar::new(queue, 0)?,
            fx: Vector::zeros(queue, states)?,
            fp: Matrix::zeros(queue, states, states)?,
            hp: Matrix::zeros(queue, observed, states)?,
            s: Matrix::zeros(queue, observed, observed)?,
            innovation: Vector::zeros(queue, observed)?,
            term: Scalar::new(queue, 0.0)?,
        })
    }

    /// x ← F·x and P ← F·P·Fᵀ + Q.
    fn predict(&mut self, queue: &Queue, Model { f, q, .. }: &Model) -> Result<()> {
        gemv(queue, 1.0, f, &self.x, 0.0, &mut self.fx, &[])?;
        std::mem::swap(&mut self.x, &mut self.fx);
        gemm(queue, 1.0, f, &self.p, 0.0, &mut self.fp, &[])?;
        copy(queue, q, &mut self.p, &[])?;
        gemm(queue, 1.0, &self.fp, f.t(), 1.0, &mut self.p, &[])?;
        Ok(())
    }

    /// With S = H·P·Hᵀ + R = L·Lᵀ, W = L⁻¹·H·P and e = L⁻¹·(z − H·x): x ← x + Wᵀ·e and P ← P − Wᵀ·W.
    fn update(&mut self, queue: &Queue, Model { h, r, .. }: &Model, z: VecRef<'_, f32>) -> Result<()> {
        gemm(queue, 1.0, h, &self.p, 0.0, &mut self.hp, &[])?;
        copy(queue, r, &mut self.s, &[])?;
        gemm(queue, 1.0, &self.hp, h.t(), 1.0, &mut self.s, &[])?;
        potrf(queue, Uplo::Lower, &mut self.s, &mut self.info, &[])?;
        trsm(queue, Uplo::Lower, Diag::NonUnit, 1.0, &self.s, &mut self.hp, &[])?;

        copy(queue, z, &mut self.innovation, &[])?;
        gemv(queue, -1.0, h, &self.x, 1.0, &mut self.innovation, &[])?;
        trsm(queue, Uplo::Lower, Diag::NonUnit, 1.0, &self.s, &mut self.innovation, &[])?;

        gemv(queue, 1.0, self.hp.t(), &self.innovation, 1.0, &mut self.x, &[])?;
        syrk(queue, Uplo::Lower, -1.0, self.hp.t(), 1.0, &mut self.p, &[])?;
        mirror(queue, Uplo::Lower, &mut self.p, &[])?;

        dot(queue, &self.innovation, &self.innovation, &mut self.term, &[])?;
        axpy(queue, 1.0, &self.term, &mut self.deviance, &[])?;
        log_determinant(queue, &self.s, &mut self.term, &[])?;
        axpy(queue, 1.0, &self.term, &mut self.deviance, &[])?;
        Ok(())
    }
}

fn main() -> Result<()> {
    let queue = &Queue::new()?;
    let constant_velocity = array![[1., 0., 1., 0.], [0., 1., 0., 1.], [0., 0., 1., 0.], [0., 0., 0., 1.]];
    let model = Model {
        f: Matrix::from_ndarray(queue, &constant_velocity)?,
        q: Matrix::from_ndarray(queue, &(Array2::eye(4) * 1e-6))?,
        h: Matrix::from_ndarray(queue, &array![[1., 0., 0., 0.], [0., 1., 0., 0.]])?,
        r: Matrix::identity(queue, 2)?,
    };
    let mut rng = StdRng::seed_from_u64(1);
    let mut noise = || -> f32 { StandardNormal.sample(&mut rng) };
    let sightings = Array2::from_shape_fn((STEPS, 2), |(step, axis)| VELOCITY[axis] * step as f32 + noise());
    let sightings = Matrix::from_ndarray(queue, &sightings)?;

    let mut filter = Filter::new(queue, &model)?;
    for step in 0..STEPS {
        filter.predict(queue, &model)?;
        filter.update(queue, &model, sightings.view().row(step)?)?;
    }

    lapack::check(queue, &filter.info, &[])?;
    let state = filter.x.to_ndarray(queue, &[])?;
    println!("position and velocity {state:.3}, deviance {:.1}", filter.deviance);
    assert!((state[2] - VELOCITY[0]).hypot(state[3] - VELOCITY[1]) < 0.03, "the true velocity is {VELOCITY:?}");
    Ok(())
}
