//! The minimum-norm solution, from the eigenpairs of the normal equations.

use ndarray::Array2;

use super::equations::{Equations, kernel};
use super::{LinearModel, Solver, null_space};
use crate::array::{Matrix, Real, Scalar, Uplo, Vector};
use crate::blas::gemm;
use crate::error::Result;
use crate::lapack::syevd;
use crate::ops::{copy, divide_rows};
use crate::runtime::Queue;

/// Solves over the directions that stand above their noise floor. The equations, from `rows` rows, must be complete.
pub(super) fn solve<T: Real, W: Real>(
    queue: &Queue,
    equations: &Equations<'_, W>,
    rows: usize,
) -> Result<LinearModel<T>> {
    let (features, width) = equations.scaled.shape();
    let (a, b) = equations.scaled.view().split_at_col(features)?;
    let matrix = |cols| Matrix::<W>::workspace(queue, features, cols, &[]);
    let (mut vectors, mut verdicts) = (matrix(features)?, matrix(3)?);
    let (mut values, mut info) = (Vector::workspace(queue, features, &[])?, Scalar::workspace(queue, &[])?);

    let copied = copy(queue, a, &mut vectors, &[])?;
    let decomposed = syevd(queue, Uplo::Lower, &mut vectors, &mut values, &mut info, &[&copied])?;
    let judge =
        kernel::<W>(queue, "judge_directions")?.index(rows - usize::from(equations.centred)).read(&equations.columns);
    let judged = judge.read(&values).read(&vectors).write(&mut verdicts).run(queue, features, &[&decomposed])?;

    // R = Λ^(−1/2)·Vᵀ. A dropped direction's divisor is infinite, which clears its row.
    let mut whitened = matrix(width)?;
    let (root, projections) = whitened.view_mut().split_at_col(features)?;
    let transposed = copy(queue, vectors.t(), root, &[&decomposed])?;
    let projected = gemm(queue, W::ONE, vectors.t(), b, W::ZERO, projections, &[&decomposed])?;
    let divided = divide_rows(queue, verdicts.view().col(0)?, &mut whitened, &[&judged, &transposed, &projected])?;

    let verdicts = verdicts.to_ndarray(queue, &[&judged])?.mapv(W::into_f64);
    let dropped: Vec<i64> = (0..features).filter(|&i| verdicts[(i, 0)].is_infinite()).map(|i| i as i64).collect();
    let tolerance = W::from_f64(null_vector_noise(&verdicts, rows));
    let outcome = equations.finish(queue, whitened.view(), &info, &divided, |coefficients, unscaled| {
        null_space::project_out(queue, equations, vectors.view(), &dropped, tolerance, coefficients, unscaled)
    })?;
    Ok(LinearModel { solver: Solver::Spectral, rank: features - dropped.len(), ..outcome.model })
}

/// How far an entry of a null vector may be from its true value. An error in the sums turns the vector by that error over
/// the gap to the kept eigenvalues. Errors in the data turn it by the root of that, averaged over the rows.
fn null_vector_noise(verdicts: &Array2<f64>, rows: usize) -> f64 {
    /// Past this, an entry is too large to be dismissed whatever the bound allows.
    const MOST: f64 = 1e-3;
    const DATA_MARGIN: f64 = 8.0;
    let gap = verdicts.column(0).fold(f64::INFINITY, |least, &root| least.min(root * root));
    let dropped = || verdicts.rows().into_iter().filter(|verdict| verdict[0].is_infinite());
    let floor = |part: usize| dropped().map(|verdict| verdict[part]).fold(0.0, f64::max) / gap;
    (floor(1) + DATA_MARGIN * (floor(2) / rows as f64).sqrt()).min(MOST)
}
