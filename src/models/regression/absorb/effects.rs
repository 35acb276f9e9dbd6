//! The effects that a model has absorbed.

use ndarray::{Array1, Array2, ArrayView2};
use serde::{Deserialize, Serialize};

use crate::array::{Matrix, Real};
use crate::error::Result;
use crate::kernels::shared::Starts;
use crate::models::placing::upload;
use crate::runtime::{Event, Queue};
use crate::stats::Effects;
use crate::text::printable;

/// The effects of the factors that a fit [absorbed](crate::Batch::absorb).
///
/// ```
/// use clflow::{Batch, LinearRegression, Queue};
///
/// let (x, y) = ([1.0_f32, 2.0, 3.0, 1.0, 2.0, 4.0], [12.0, 14.0, 16.0, -8.0, -6.0, -2.0]);
/// let batch = Batch::new(&x, &y).absorb(&[0, 0, 0, 1, 1, 1]);
/// let model = LinearRegression::new().fit_batch(&Queue::new()?, batch)?;
/// let firms = model.fixed_effects().and_then(|effects| effects.factors().next()).unwrap();
/// assert!((model.coefficients()[(0, 0)] - 2.0).abs() < 1e-5 && (firms[(0, 0)] - firms[(1, 0)] - 20.0).abs() < 1e-4);
/// # Ok::<(), clflow::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FixedEffects {
    /// For each factor, by code and then target.
    pub(super) tables: Vec<Vec<f64>>,
    pub(super) levels: Vec<usize>,
    pub(super) singletons: usize,
    pub(super) parameters: usize,
    pub(super) iterations: usize,
    /// 1 − within R², for each target.
    pub(crate) unexplained: Vec<f64>,
}

impl FixedEffects {
    /// Each factor's effects, with a row for each code and a column for each target. A code with no row in the fit has
    /// NaN.
    ///
    /// Each factor's have a weighted mean of zero, and the model's intercept is the rest. Where rows do not connect all
    /// of the levels, other effects fit as well.
    pub fn factors(&self) -> impl ExactSizeIterator<Item = ArrayView2<'_, f64>> {
        let targets = self.unexplained.len();
        self.tables
            .iter()
            .map(move |all| ArrayView2::from_shape((all.len() / targets, targets), all).expect("rows are whole"))
    }

    /// For each factor, the levels that have rows in the fit.
    pub fn levels(&self) -> &[usize] {
        &self.levels
    }

    /// The rows that were dropped for being alone in a level. They are not among the model's rows.
    pub fn singletons(&self) -> usize {
        self.singletons
    }

    /// The degrees of freedom that the effects and the intercept use. It is exact for two factors, and for three may be
    /// too high.
    pub fn parameters(&self) -> usize {
        self.parameters
    }

    /// The steps of conjugate gradients. One factor needs none.
    pub fn iterations(&self) -> usize {
        self.iterations
    }

    /// For each target, the share of what the effects leave that the features explain.
    pub fn within_r_squared(&self) -> Array1<f64> {
        self.unexplained.iter().map(|unexplained| 1.0 - unexplained).collect()
    }

    pub(crate) fn is_consistent(&self, targets: usize) -> bool {
        let is_whole = |all: &Vec<f64>| !all.is_empty() && all.len().is_multiple_of(targets);
        (1..=3).contains(&self.tables.len())
            && (self.unexplained.len(), self.levels.len()) == (targets, self.tables.len())
            && self.tables.iter().all(is_whole)
    }

    /// For a summary. `names` may be empty.
    pub(crate) fn describe(&self, names: &[(String, Vec<String>)]) -> impl Iterator<Item = String> {
        let name =
            |factor: usize| names.get(factor).map_or_else(|| format!("factor {factor}"), |(name, _)| printable(name));
        let all: Vec<_> = self
            .levels
            .iter()
            .enumerate()
            .map(|(factor, count)| format!("{} ({count} levels)", name(factor)))
            .collect();
        let singletons = (self.singletons > 0).then(|| format!("Singleton rows dropped: {}", self.singletons));
        [format!("Absorbed: {}", all.join(", "))].into_iter().chain(singletons)
    }

    /// What adds them to predictions.
    pub(crate) fn negated<W: Real>(&self, queue: &Queue) -> Result<Effects<W>> {
        let (mut starts, mut next, targets) = (Starts { first: [0; 3], count: [0; 3] }, 0, self.unexplained.len());
        for (factor, table) in self.factors().enumerate() {
            (starts.first[factor], starts.count[factor]) = (next, table.nrows() as u32);
            next += starts.count[factor];
        }
        let all = -Array2::from_shape_vec((next as usize, targets), self.tables.concat()).expect("rows are whole");
        let (level_weights, origins) = (Matrix::empty(queue)?, upload(queue, Array2::zeros((targets, 2)).view())?);
        Ok(Effects { starts, level_weights, origins, table: upload(queue, all.t())?, ready: Event::default() })
    }
}
