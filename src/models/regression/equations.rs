//! The normal equations at unit scale, their Cholesky solve, and the way from any solve to a model.
//!
//! Either solver finds a root R with RᵀR = A⁻¹, or the pseudo-inverse. The rest is common to both.

use ndarray::s;

use super::{LinearModel, Solver, non_finite};
use crate::array::{MatMut, MatRef, Matrix, Real, Scalar, Uplo, Vector};
use crate::blas::{Diag, gemm, trsm};
use crate::error::Result;
use crate::lapack::potrf;
use crate::runtime::{Event, Launch, Queue, programs};
use crate::stats::Moments;

/// `A·z = B`, for the features and targets scaled to unit length.
pub(super) struct Equations<'a, W> {
    pub moments: &'a Moments<W>,
    pub centred: bool,
    /// The table of cl_kernels/models/regression/columns.h.
    pub columns: Matrix<W>,
    /// `[A | B]`.
    pub scaled: Matrix<W>,
}

/// A model, and the noise that its solver lets through: the sum over features of N_j·(A⁻¹)_jj. Below 1, no direction of A
/// is at its noise floor N. A threshold on the pivots alone cannot tell collinear features from merely correlated ones.
pub(super) struct Outcome<T> {
    pub model: LinearModel<T>,
    noise: f64,
}

pub(super) fn kernel<W: Real>(queue: &Queue, name: &'static str) -> Result<Launch<'static>> {
    queue.kernel::<W>(programs::REGRESSION, name)
}

impl<'a, W: Real> Equations<'a, W> {
    /// The equations for data of type `T`, and their Cholesky solution if it can be trusted. The host waits once, at the end.
    pub fn try_cholesky<T: Real>(
        queue: &Queue,
        moments: &'a Moments<W>,
        features: usize,
        centred: bool,
    ) -> Result<(Self, Option<LinearModel<T>>)> {
        let (width, summed) = (moments.width(), &[&moments.ready]);
        let matrix = |cols| Matrix::<W>::workspace(queue, features, cols, summed);
        let (mut scaled, mut factor, mut whitened) = (matrix(width)?, matrix(features)?, matrix(width)?);
        let (mut columns, mut info) = (Matrix::workspace(queue, width, 4, summed)?, Scalar::workspace(queue, summed)?);

        let scale = kernel::<W>(queue, "scale_equations")?
            .flag(centred)
            .value(W::from_f64(T::epsilon().into_f64()))
            .moments(moments);
        let formed = scale
            .write(&mut columns)
            .write(&mut scaled)
            .write(&mut factor)
            .write(&mut whitened)
            .run(queue, width, summed)?;
        let factored = potrf(queue, Uplo::Lower, &mut factor, &mut info, &[&formed])?;
        let inverted = trsm(queue, Uplo::Lower, Diag::NonUnit, W::ONE, &factor, &mut whitened, &[&factored])?;
        let equations = Self { moments, centred, columns, scaled };
        let Outcome { model, noise } =
            equations.finish(queue, whitened.view(), &info, &inverted, |_, unscaled| Ok(unscaled))?;

        if noise < 0.0
            && let Some(fault) = moments.fault(queue)?
        {
            return Err(non_finite(fault, features, queue.site()));
        }
        Ok((equations, (noise < 1.0).then_some(model)))
    }

    /// The model that follows from `whitened`, which is `[R | R·B]`, with its solver and rank set as for Cholesky.
    /// `adjust` may change the coefficients before the intercepts are taken from them.
    pub fn finish<T: Real>(
        &self,
        queue: &Queue,
        whitened: MatRef<'_, W>,
        info: &Scalar<i32>,
        ready: &Event,
        adjust: impl FnOnce(MatMut<'_, W>, Event) -> Result<Event>,
    ) -> Result<Outcome<T>> {
        let (features, width) = whitened.shape();
        let targets = width - features;
        let (root, whitened_targets) = whitened.split_at_col(features)?;
        let mut solved = Matrix::workspace(queue, features, width, &[ready])?;
        let multiplied = gemm(queue, W::ONE, root.t(), whitened, W::ZERO, &mut solved, &[ready])?;
        let (inverse, z) = solved.view().split_at_col(features)?;

        // One download carries it all: a column for each target and one for the fit, each with three figures at its foot.
        let mut report = Matrix::<W>::workspace(queue, features + 3, targets + 1, &[ready])?;
        let (body, foot) = report.view_mut().split_at_row(features)?;
        let ((mut coefficients, mut centre), (mut of_targets, mut of_solver)) =
            (body.split_at_col(targets)?, foot.split_at_col(targets)?);

        let unscale =
            kernel::<W>(queue, "unscale")?.moments(self.moments).read(&self.columns).read(&z).write(&mut coefficients);
        let unscaled = unscale.run_items(queue, features * targets, &[&multiplied])?;
        let adjusted = adjust(coefficients.view_mut(), unscaled)?;
        let figures = kernel::<W>(queue, "report_targets")?.flag(self.centred).flag(size_of::<T>() == size_of::<f32>());
        let figures = figures.moments(self.moments).read(&self.columns).read(&whitened_targets).read(&coefficients);
        let reported = figures.write(&mut centre).write(&mut of_targets).run(queue, targets, &[&adjusted])?;

        let (mut vectors, mut largest) =
            (Matrix::<W>::workspace(queue, features, 4, &[ready])?, Vector::<W>::workspace(queue, 2, &[ready])?);
        let a = self.scaled.view().block(.., ..features)?;
        let power =
            kernel::<W>(queue, "largest_eigenvalues")?.read(&a).read(&inverse).write(&mut vectors).write(&mut largest);
        // It could start sooner, but crossing to another lane and back costs more than the kernels above.
        let estimated = power.run(queue, 2, &[&reported])?;
        let figures = kernel::<W>(queue, "report_solver")?.flag(self.centred).moments(self.moments).read(&self.columns);
        let judged =
            figures.read(&inverse).read(&largest).read(info).write(&mut of_solver).run(queue, 1, &[&estimated])?;

        let report = report.to_ndarray(queue, &[&judged])?.mapv(W::into_f64);
        let foot = report.slice(s![features.., ..]);
        let narrow = T::from_f64;
        let model = LinearModel {
            coefficients: report.slice(s![..features, ..targets]).mapv(narrow),
            centre: report.slice(s![..features, targets]).mapv(narrow),
            intercepts: foot.slice(s![0, ..targets]).mapv(narrow),
            offsets: foot.slice(s![1, ..targets]).mapv(narrow),
            r_squared: foot.slice(s![2, ..targets]).to_owned(),
            solver: Solver::Cholesky,
            rank: foot[(0, targets)] as usize,
            // The power method comes up from below, and κ is never under 1. With no direction at all it stays NaN.
            condition: foot[(1, targets)].clamp(1.0, f64::INFINITY),
        };
        Ok(Outcome { model, noise: foot[(2, targets)] })
    }
}
