//! Models as they are saved, and as they go between ranks.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::inference::{Inference, Target};
use super::kinds::{Rung, Solver};
use super::model::{LinearModel, Outcome};
use super::ridge_path::RidgePath;
use crate::array::Real;
use crate::error::Result;
use crate::storage::{Contents, Format};

const FORMAT: Format = Format { letter: b'M', name: "models", version: 1 };

/// A change here or in a type within needs a new version of the format.
#[derive(Serialize, Deserialize)]
pub(super) struct Saved {
    targets: Vec<SavedTarget>,
    centre: Vec<f64>,
    has_intercept: bool,
    rows: usize,
    residual_df: f64,
    solver: Solver,
    rank: usize,
    is_rank_in_doubt: bool,
    dependencies: Vec<Vec<usize>>,
    condition: f64,
    rung: Rung,
    digits: f64,
    alpha: Option<f64>,
    path: Option<SavedPath>,
    names: Option<(Vec<String>, Vec<String>)>,
}

/// The coefficients and their standard errors; then the intercept, its standard error, the offset, 1 − R² and the
/// residual standard deviation.
type SavedTarget = (Vec<f64>, Vec<f64>, [f64; 5]);
/// The penalties, their scores and their coefficients.
type SavedPath = (Vec<f64>, Vec<f64>, Vec<Vec<f64>>);

impl Contents for Saved {
    fn is_consistent(&self) -> bool {
        let shape @ (features, targets) = (self.centre.len(), self.targets.len());
        let fits_path = |(alphas, scores, coefficients): &SavedPath| {
            !alphas.is_empty()
                && (scores.len(), Some(coefficients.len())) == (alphas.len(), alphas.len().checked_mul(targets))
                && coefficients.iter().all(|column| column.len() == features)
        };
        features.min(targets) > 0
            && self.targets.iter().all(|(values, errors, _)| values.len() == features && errors.len() == features)
            && self.names.as_ref().is_none_or(|(features, targets)| (features.len(), targets.len()) == shape)
            && self.path.as_ref().is_none_or(fits_path)
            && self.dependencies.iter().flatten().all(|&feature| feature < features)
    }
}

impl<T: Real> From<&LinearModel<T>> for Saved {
    fn from(model: &LinearModel<T>) -> Self {
        let (Inference { targets, centre, residual_df }, it) = (model.inference.clone(), model.outcome.clone());
        let target = |it: Target| {
            let figures = [it.intercept, it.intercept_std_error, it.offset, it.unexplained, it.residual_sd];
            (it.coefficients, it.std_errors, figures)
        };
        Self {
            targets: targets.into_iter().map(target).collect(),
            centre,
            has_intercept: it.has_intercept,
            rows: it.rows,
            residual_df,
            solver: it.solver,
            rank: it.rank,
            is_rank_in_doubt: it.is_rank_in_doubt,
            dependencies: it.dependencies,
            condition: it.condition,
            rung: it.rung,
            digits: it.digits,
            alpha: it.alpha,
            path: it.path.map(|path| (path.alphas, path.scores, path.coefficients)),
            names: model.names.clone(),
        }
    }
}

impl<T: Real> From<Saved> for LinearModel<T> {
    fn from(it: Saved) -> Self {
        let target = |(coefficients, std_errors, figures): SavedTarget| {
            let [intercept, intercept_std_error, offset, unexplained, residual_sd] = figures;
            Target { coefficients, std_errors, intercept, intercept_std_error, offset, unexplained, residual_sd }
        };
        let outcome = Outcome {
            has_intercept: it.has_intercept,
            rows: it.rows,
            solver: it.solver,
            rank: it.rank,
            is_rank_in_doubt: it.is_rank_in_doubt,
            dependencies: it.dependencies,
            condition: it.condition,
            rung: it.rung,
            digits: it.digits,
            alpha: it.alpha,
            path: it.path.map(|(alphas, scores, coefficients)| RidgePath { alphas, scores, coefficients }),
        };
        let targets = it.targets.into_iter().map(target).collect();
        Self::new(Inference { targets, centre: it.centre, residual_df: it.residual_df }, outcome, it.names)
    }
}

impl<T: Real> LinearModel<T> {
    /// Saves the model exactly. An old file at `path` stays whole until the new one is.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        FORMAT.save::<T>(path.as_ref(), &Saved::from(self))
    }

    /// Loads a model that was saved with the same `T`.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        FORMAT.load::<T, Saved>(path.as_ref()).map(Self::from)
    }

    /// What [`save`](Self::save) would write.
    pub fn to_bytes(&self) -> Vec<u8> {
        FORMAT.encode::<T>(&Saved::from(self))
    }

    /// As [`load`](Self::load), from a file's contents.
    #[track_caller]
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        FORMAT.parse::<T, Saved>(bytes).map(Self::from)
    }
}
