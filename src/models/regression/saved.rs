//! Models as they are saved, and as they go between ranks.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::absorb::FixedEffects;
use super::inference::{Design, Inference, Sandwiched, Target};
use super::kinds::{Rung, Solver};
use super::model::{LinearModel, Outcome};
use super::report::exact_margin;
use super::ridge_path::RidgePath;
use crate::array::Real;
use crate::error::Result;
use crate::models::names::Labels;
use crate::storage::{Contents, Format};

const FORMAT: Format = Format { letter: b'M', name: "models", version: 3 };

/// A change here or in a type within needs a new version of the format.
#[derive(Serialize, Deserialize)]
pub(super) struct Saved(Version1, Version2, Version3);

#[derive(Serialize, Deserialize)]
struct Version1 {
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

/// What version 2 adds.
#[derive(Serialize, Deserialize)]
struct Version2 {
    is_intercept_estimable: bool,
    /// For each target.
    are_exact: Vec<bool>,
    reference_levels: Vec<(String, String)>,
}

/// What version 3 adds.
#[derive(Default, Serialize, Deserialize)]
struct Version3 {
    design: Option<Design>,
    sandwiched: Vec<Sandwiched>,
    effects: Option<FixedEffects>,
    factors: Vec<(String, Vec<String>)>,
}

impl Version3 {
    fn is_consistent(&self, features: usize, targets: usize) -> bool {
        let fits = |Design { basis, targets: lines, inflation, .. }: &Design| {
            [basis.scales.len(), inflation.len(), lines.len()] == [features, features, targets]
                && (basis.has_root() || basis.root.is_empty())
                && lines.iter().all(|(_, slopes)| slopes.len() == features)
                && self.sandwiched.iter().all(|it| it.robust.spread.fits(basis))
        };
        self.design.as_ref().map_or(self.sandwiched.is_empty(), fits)
            && [0, targets].contains(&self.sandwiched.len())
            && self.effects.as_ref().is_none_or(|effects| effects.is_consistent(targets))
    }
}

impl Version2 {
    /// For an older model. It does not say which dependencies involve the intercept, so all are taken to.
    fn of(old: &Version1, epsilon: f64) -> Self {
        let floor = (exact_margin(epsilon) * epsilon).powi(2);
        Self {
            is_intercept_estimable: !old.has_intercept || old.dependencies.is_empty(),
            are_exact: old
                .targets
                .iter()
                .map(|&(_, _, [.., unexplained, sd])| unexplained <= floor || sd == 0.0)
                .collect(),
            reference_levels: Vec::new(),
        }
    }
}

/// The coefficients and their standard errors; then the intercept, its standard error, the offset, 1 − R² and the
/// residual standard deviation.
type SavedTarget = (Vec<f64>, Vec<f64>, [f64; 5]);
/// The penalties, their scores and their coefficients.
type SavedPath = (Vec<f64>, Vec<f64>, Vec<Vec<f64>>);

impl Contents for Saved {
    fn decode<T>(version: u32, bytes: &[u8]) -> postcard::Result<Self> {
        match version {
            2 => return postcard::from_bytes(bytes).map(|(old, added)| Self(old, added, Version3::default())),
            3.. => return postcard::from_bytes(bytes),
            _ => {}
        }
        let old = postcard::from_bytes(bytes)?;
        let added =
            Version2::of(&old, if size_of::<T>() == size_of::<f32>() { f32::EPSILON.into() } else { f64::EPSILON });
        Ok(Self(old, added, Version3::default()))
    }

    fn is_consistent(&self) -> bool {
        self.0.is_consistent()
            && self.1.are_exact.len() == self.0.targets.len()
            && self.2.is_consistent(self.0.centre.len(), self.0.targets.len())
    }
}

impl Version1 {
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
        let Inference { targets, centre, residual_df, dependencies, is_intercept_estimable, design, sandwiched } =
            model.inference.clone();
        let (Labels { names, reference_levels, factors }, it) = (model.labels.clone(), model.outcome.clone());
        let added = Version2 { is_intercept_estimable, are_exact: model.is_exact().to_vec(), reference_levels };
        let target = |it: Target| {
            let figures = [it.intercept, it.intercept_std_error, it.offset, it.unexplained, it.residual_sd];
            (it.coefficients, it.std_errors, figures)
        };
        let old = Version1 {
            targets: targets.into_iter().map(target).collect(),
            centre,
            has_intercept: it.has_intercept,
            rows: it.rows,
            residual_df,
            solver: it.solver,
            rank: it.rank,
            is_rank_in_doubt: it.is_rank_in_doubt,
            dependencies,
            condition: it.condition,
            rung: it.rung,
            digits: it.digits,
            alpha: it.alpha,
            path: it.path.map(|path| (path.alphas, path.scores, path.coefficients)),
            names,
        };
        Self(old, added, Version3 { design, sandwiched, effects: model.effects.clone(), factors })
    }
}

impl<T: Real> From<Saved> for LinearModel<T> {
    fn from(Saved(it, second, Version3 { design, sandwiched, effects, factors }): Saved) -> Self {
        let Version2 { is_intercept_estimable, are_exact, reference_levels } = second;
        let target = |((coefficients, std_errors, figures), is_exact): (SavedTarget, bool)| {
            let [intercept, intercept_std_error, offset, unexplained, residual_sd] = figures;
            Target {
                coefficients,
                std_errors,
                intercept,
                intercept_std_error,
                offset,
                unexplained,
                residual_sd,
                is_exact,
            }
        };
        let outcome = Outcome {
            has_intercept: it.has_intercept,
            rows: it.rows,
            solver: it.solver,
            rank: it.rank,
            is_rank_in_doubt: it.is_rank_in_doubt,
            condition: it.condition,
            rung: it.rung,
            digits: it.digits,
            alpha: it.alpha,
            path: it.path.map(|(alphas, scores, coefficients)| RidgePath { alphas, scores, coefficients }),
        };
        let Version1 { targets, centre, residual_df, dependencies, names, .. } = it;
        let targets = targets.into_iter().zip(are_exact).map(target).collect();
        let inference =
            Inference { targets, centre, residual_df, dependencies, is_intercept_estimable, design, sandwiched };
        Self::new(inference, outcome, effects, Labels { names, reference_levels, factors })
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
