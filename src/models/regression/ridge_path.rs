//! Many ridge penalties from one eigendecomposition.

use ndarray::{Array3, ArrayView1};

use super::equations::Equations;
use super::inference::Inference;
use crate::array::{Matrix, Real, Scalar, Uplo, Vector};
use crate::blas::gemm;
use crate::error::Result;
use crate::kernels::Record;
use crate::kernels::shared::Score;
use crate::kernels::spectral::Program;
use crate::lapack::syevd;
use crate::runtime::Queue;

/// The ridge fits that a [`ridge_path`](super::LinearRegression::ridge_path) compared.
///
/// They come from one pass, so they can be less accurate than the model itself, which is fitted afresh at the penalty
/// chosen.
#[derive(Clone, Debug)]
pub struct RidgePath {
    pub(super) alphas: Vec<f64>,
    pub(super) scores: Vec<f64>,
    /// For each penalty and then each target, the features' coefficients.
    pub(super) coefficients: Vec<Vec<f64>>,
}

impl RidgePath {
    /// The path, and its best penalty: the first on ties. They share one decomposition in the data's own units, which
    /// loses features of a far smaller scale. A penalty that is small enough for that to matter is given to
    /// `fit_alone`.
    pub(super) fn new<W: Real>(
        queue: &Queue,
        equations: &Equations<'_, W>,
        alphas: &[f64],
        weights_are_counts: bool,
        fit_alone: impl Fn(f64) -> Result<Option<Inference>>,
    ) -> Result<(Self, f64)> {
        let (features, targets, formed) = (equations.features(), equations.targets(), &[&equations.formed]);
        let matrix = |rows, cols| Matrix::<W>::workspace(queue, rows, cols, formed);
        let (mut common, mut projections) = (matrix(features, features + targets)?, matrix(features, targets)?);
        let (mut shrunk, mut solutions) =
            (matrix(features, alphas.len() * targets)?, matrix(features, alphas.len() * targets)?);
        let (mut values, mut scores, mut info) = (
            matrix(features, 1)?.into_buffer(),
            matrix(Score::<W>::LEN, alphas.len())?,
            Scalar::workspace(queue, formed)?,
        );
        let penalties = Vector::from_ndarray(queue, &alphas.iter().copied().map(W::from_f64).collect::<Vec<W>>())?;
        let (program, centred) = (Program::new(queue, &[])?, equations.centred);

        let rescale = program.common_equations(centred, equations.columns(), &mut common);
        let rescaled = rescale.run(queue, features + targets, formed)?;
        let (mut vectors, sides) = common.view_mut().split_at_col(features)?;
        let decomposed = syevd(queue, Uplo::Lower, &mut vectors, &mut values, &mut info, &[&rescaled])?;
        let projected = gemm(queue, W::ONE, vectors.view().t(), sides, W::ZERO, &mut projections, &[&decomposed])?;
        let columns = equations.columns();
        let scored = program
            .shrink(centred, weights_are_counts, columns, &penalties, &values, &projections, &mut shrunk, &mut scores)
            .run(queue, alphas.len(), &[&projected])?;
        let solved = gemm(queue, W::ONE, vectors, &shrunk, W::ZERO, &mut solutions, &[&scored])?;

        let mut scores = Score::in_columns(scores.to_ndarray(queue, &[&scored])?.mapv(W::into_f64).view());
        let solutions = solutions.to_ndarray(queue, &[&solved])?.mapv(W::into_f64);
        let mut coefficients: Vec<_> = solutions.columns().into_iter().map(|column| column.to_vec()).collect();
        for ((score, own), &alpha) in scores.iter_mut().zip(coefficients.chunks_mut(targets)).zip(alphas) {
            let alone = if score.is_resolved == 0.0 { fit_alone(alpha)? } else { None };
            if let Some(Inference { targets, residual_df, .. }) =
                alone.filter(|it| it.residual_df + score.repeats.min(0.0) > 0.0)
            {
                let deviation = targets.iter().map(|target| target.residual_sd).fold(0.0, f64::hypot);
                score.root = deviation * (score.count * residual_df).sqrt() / (residual_df + score.repeats);
                own.iter_mut().zip(targets).for_each(|(own, target)| *own = target.coefficients);
            }
        }
        let best = (0..alphas.len()).fold(0, |best, a| if scores[a].root < scores[best].root { a } else { best });
        let scores = scores.iter().map(|score| score.root.powi(2)).collect();
        Ok((Self { alphas: alphas.to_vec(), scores, coefficients }, alphas[best]))
    }

    /// The penalties, as given.
    pub fn alphas(&self) -> ArrayView1<'_, f64> {
        ArrayView1::from(&self.alphas)
    }

    /// Each penalty's generalised cross-validation score, n·RSS / (n − df)², summed over the targets. df counts the
    /// intercept.
    pub fn scores(&self) -> ArrayView1<'_, f64> {
        ArrayView1::from(&self.scores)
    }

    /// The coefficients, by penalty, feature and target.
    pub fn coefficients(&self) -> Array3<f64> {
        let (count, columns) = (self.alphas.len(), &self.coefficients);
        let (features, targets) = (columns.first().map_or(0, Vec::len), columns.len() / count);
        Array3::from_shape_fn((count, features, targets), |(a, j, k)| columns[a * targets + k][j])
    }
}
