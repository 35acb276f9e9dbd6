//! What a fit finds, as it is saved and as it goes between ranks. A change here, or in a type within, needs a new
//! version of the format.

use serde::{Deserialize, Serialize};

use super::family::{Family, Link};
use super::options::Glm;
use super::path::PenaltyPath;
use crate::array::Real;
use crate::models::inference::{Basis, Robust};
use crate::models::names::Labels;
use crate::models::placing::Scale;
use crate::storage::{Contents, Format};

pub(super) const FORMAT: Format = Format { letter: b'G', name: "generalised linear models", version: 1 };

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Record {
    pub family: Family,
    pub link: Link,
    pub has_intercept: bool,
    pub has_offset: bool,
    /// A point near the features' means. Predicting from it keeps digits that the intercept loses.
    pub centre: Vec<f64>,
    pub columns: Vec<Column>,
    pub rows: usize,
    pub rank: usize,
    pub is_rank_in_doubt: bool,
    pub dependencies: Vec<Vec<usize>>,
    pub is_intercept_estimable: bool,
    pub deviance: f64,
    pub null_deviance: f64,
    pub dispersion: f64,
    pub log_likelihood: f64,
    pub iterations: usize,
    pub has_converged: bool,
    pub separating: Option<Vec<usize>>,
    /// For each column of penalised least squares.
    pub gaps: Vec<f64>,
    pub path: Option<PenaltyPath>,
    pub inference: Option<Inference>,
    pub labels: Labels,
    pub offset_name: Option<String>,
}

/// Of one target or class.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Column {
    pub coefficients: Vec<f64>,
    pub intercept: f64,
    /// The predictor at the centre.
    pub level: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Inference {
    pub basis: Basis,
    /// For the last columns: a multinomial model's first class has none.
    pub errors: Vec<Robust>,
}

fn centre_of<T: Real>(scale: &Scale) -> f64 {
    T::from_f64(scale.mean()).into_f64()
}

impl Column {
    /// From `slopes` for the features in their standard units, and the predictor at their means.
    pub fn new<T: Real>(scales: &[Scale], slopes: impl Iterator<Item = f64>, at_means: f64) -> Self {
        let coefficients: Vec<_> =
            scales.iter().zip(slopes).map(|(scale, slope)| slope * scale.gain * scale.factor + 0.0).collect();
        let at = |point: &dyn Fn(&Scale) -> f64| {
            let away = |scale: &Scale| {
                if scale.factor == 0.0 {
                    0.0
                } else {
                    (point(scale) - scale.centre / scale.factor) - scale.tail / scale.factor
                }
            };
            at_means
                + scales.iter().zip(&coefficients).map(|(scale, coefficient)| away(scale) * coefficient).sum::<f64>()
        };
        Self { intercept: at(&|_| 0.0), level: at(&centre_of::<T>), coefficients }
    }

    /// As a [`PenaltyPath`] keeps it.
    pub fn solution(&self) -> Vec<f64> {
        self.coefficients.iter().copied().chain([self.intercept]).collect()
    }
}

impl Record {
    /// With none of the figures yet.
    pub fn new<T: Real>(options: &Glm, scales: &[Scale], columns: Vec<Column>, rows: usize) -> Self {
        Self {
            family: options.family,
            link: options.link,
            has_intercept: options.intercept,
            has_offset: false,
            centre: scales.iter().map(centre_of::<T>).collect(),
            rank: (0..scales.len()).filter(|&j| columns.iter().any(|column| column.coefficients[j] != 0.0)).count(),
            columns,
            rows,
            is_rank_in_doubt: false,
            dependencies: Vec::new(),
            is_intercept_estimable: true,
            deviance: f64::NAN,
            null_deviance: f64::NAN,
            dispersion: f64::NAN,
            log_likelihood: f64::NAN,
            iterations: 0,
            has_converged: true,
            separating: None,
            gaps: Vec::new(),
            path: None,
            inference: None,
            labels: Labels::default(),
            offset_name: None,
        }
    }

    /// The coefficients that were free, the intercepts among them.
    pub fn parameters(&self) -> usize {
        (self.rank + usize::from(self.has_intercept))
            * if self.family == Family::Multinomial { self.columns.len() - 1 } else { 1 }
    }
}

impl Contents for Record {
    fn is_consistent(&self) -> bool {
        let shape @ (features, columns) = (self.centre.len(), self.columns.len());
        let fits = |Inference { basis, errors }: &Inference| {
            basis.scales.len() == features
                && (1..=columns).contains(&errors.len())
                && errors.iter().all(|it| it.spread.fits(basis))
        };
        features.min(columns) > 0
            && self.rank <= features
            && self.columns.iter().all(|column| column.coefficients.len() == features)
            && self.dependencies.iter().chain(&self.separating).flatten().all(|&feature| feature < features)
            && self.path.as_ref().is_none_or(|path| path.is_consistent(features, columns))
            && self.inference.as_ref().is_none_or(fits)
            && self.labels.names.as_ref().is_none_or(|(features, columns)| (features.len(), columns.len()) == shape)
    }
}
