//! A final solution in the data's units, with its standard errors.

use super::solution::Solution;
use crate::array::{Real, Vector};
use crate::error::Result;
use crate::kernels::Record;
use crate::kernels::regression::Program;
use crate::kernels::shared::{FeatureFigures, TargetFigures};
use crate::runtime::Queue;

#[derive(Clone, Debug)]
pub(super) struct Inference {
    pub targets: Vec<Target>,
    /// A point near the features' means. Predicting from it keeps digits that the intercept loses.
    pub centre: Vec<f64>,
    pub residual_df: f64,
}

#[derive(Clone, Debug)]
pub(super) struct Target {
    pub coefficients: Vec<f64>,
    pub std_errors: Vec<f64>,
    pub intercept: f64,
    pub intercept_std_error: f64,
    /// The prediction at the centre.
    pub offset: f64,
    /// 1 − R².
    pub unexplained: f64,
    pub residual_sd: f64,
}

impl Inference {
    /// Waits for the figures of a solution of that `rank`, rounded as data of type `T` is. Also gives the features that
    /// are constant.
    pub fn classical<T: Real, W: Real>(
        queue: &Queue,
        solution: &Solution<'_, W>,
        rank: usize,
    ) -> Result<(Self, Vec<usize>)> {
        let Solution { equations, factor, slopes, progress, ready } = solution;
        let (features, targets, [long, short]) =
            (equations.features(), equations.targets(), [TargetFigures::<W>::LEN, FeatureFigures::<W>::LEN]);
        // Both kinds of record share a buffer, and so a download.
        let mut both = Vector::workspace(queue, targets * (long + features * short), &[ready])?;
        let (head, tail) = both.view_mut().as_col().split_at_row(targets * long)?;
        let mut of_targets = head.col(0)?.as_matrix((long, targets), (1, long))?;
        let mut of_features = tail.col(0)?.as_matrix((short, targets * features), (1, short))?;
        let (inverse, means) = (factor.inverse()?, factor.whitened(features + targets..)?);
        let (centred, is_narrow, columns) =
            (equations.centred, size_of::<T>() == size_of::<f32>(), equations.columns());
        let inferred = Program::new(queue, &[])?
            .infer(
                centred,
                is_narrow,
                rank,
                columns,
                &inverse,
                &means,
                slopes,
                progress,
                &mut of_features,
                &mut of_targets,
            )
            .run(queue, targets, &[ready])?;
        let both = both.to_ndarray(queue, &[&inferred])?.to_vec();
        let (head, tail) = both.split_at(targets * long);
        let (of_targets, of_features) = (TargetFigures::all_in(head), FeatureFigures::all_in(tail));

        let rounded = |value: W| T::from_f64(value.into_f64()).into_f64();
        let target = |(own, of_features): (&TargetFigures<W>, &[FeatureFigures<W>])| Target {
            coefficients: of_features.iter().map(|it| rounded(it.coefficient)).collect(),
            std_errors: of_features.iter().map(|it| it.std_error.into_f64()).collect(),
            intercept: rounded(own.intercept),
            intercept_std_error: own.intercept_std_error.into_f64(),
            offset: rounded(own.offset),
            unexplained: own.unexplained.into_f64(),
            residual_sd: own.residual_sd.into_f64(),
        };
        let inference = Self {
            targets: of_targets.iter().zip(of_features.chunks(features)).map(target).collect(),
            centre: of_features[..features].iter().map(|it| rounded(it.centre)).collect(),
            residual_df: of_targets[0].residual_df.into_f64(),
        };
        Ok((inference, (0..features).filter(|&j| of_features[j].varies == W::ZERO).collect()))
    }
}
