//! The fits along a path of penalties.

use ndarray::{Array2, Array3, ArrayView1, ArrayView2};
use serde::{Deserialize, Serialize};

/// The fit at each of a [`Penalty`](super::Penalty)'s α.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PenaltyPath {
    pub(super) alphas: Vec<f64>,
    pub(super) l1_ratio: f64,
    /// For each α and then each column, the coefficients and then the intercept.
    pub(super) solutions: Vec<Vec<f64>>,
    /// By α and then fold.
    pub(super) scores: Vec<f64>,
    /// The model's own α, by its place.
    pub(super) chosen: usize,
}

impl PenaltyPath {
    /// It chooses the α of least mean score, or with no scores the last.
    pub(super) fn new(alphas: Vec<f64>, l1_ratio: f64, solutions: Vec<Vec<f64>>, scores: Array2<f64>) -> Self {
        let totals = scores.sum_axis(ndarray::Axis(1)).mapv(|total| if total.is_nan() { f64::INFINITY } else { total });
        let best = (0..alphas.len()).min_by(|&a, &b| totals[a].total_cmp(&totals[b])).filter(|_| !scores.is_empty());
        Self {
            chosen: best.unwrap_or(alphas.len() - 1),
            alphas,
            l1_ratio,
            solutions,
            scores: scores.into_iter().collect(),
        }
    }

    /// In descending order.
    pub fn alphas(&self) -> ArrayView1<'_, f64> {
        ArrayView1::from(&self.alphas)
    }

    /// The model's own.
    pub fn alpha(&self) -> f64 {
        self.alphas[self.chosen]
    }

    /// The L1 penalty's share.
    pub fn l1_ratio(&self) -> f64 {
        self.l1_ratio
    }

    /// By α, feature and column.
    pub fn coefficients(&self) -> Array3<f64> {
        let (columns, features) = (self.columns(), self.solutions[0].len() - 1);
        Array3::from_shape_fn((self.alphas.len(), features, columns), |(a, j, k)| self.solutions[a * columns + k][j])
    }

    /// By α and column.
    pub fn intercepts(&self) -> Array2<f64> {
        let (columns, last) = (self.columns(), self.solutions[0].len() - 1);
        Array2::from_shape_fn((self.alphas.len(), columns), |(a, k)| self.solutions[a * columns + k][last])
    }

    /// The mean deviance of the rows held out, by α and fold. For least squares that is the mean squared error, summed
    /// over the targets. It has no columns without cross-validation.
    pub fn scores(&self) -> ArrayView2<'_, f64> {
        ArrayView2::from_shape((self.alphas.len(), self.scores.len() / self.alphas.len()), &self.scores)
            .expect("rows are whole")
    }

    fn columns(&self) -> usize {
        self.solutions.len() / self.alphas.len()
    }

    pub(super) fn is_consistent(&self, features: usize, columns: usize) -> bool {
        self.chosen < self.alphas.len()
            && Some(self.solutions.len()) == self.alphas.len().checked_mul(columns)
            && self.solutions.iter().all(|solution| solution.len() == features + 1)
            && self.scores.len().is_multiple_of(self.alphas.len())
    }
}
