//! Fitted components, as they are saved.

use serde::{Deserialize, Serialize};

use super::digits::{Method, digits_of};
use crate::storage::{Contents, Format};

pub(super) const FORMAT: Format = Format { letter: b'P', name: "principal components", version: 2 };

/// Everything about a model. A change here needs a new version of the format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Record {
    pub components: Vec<Vec<f64>>,
    pub mean: Vec<f64>,
    pub singular_values: Vec<f64>,
    /// The roots of the explained variances, which stay in range when those do not.
    pub deviations: Vec<f64>,
    pub shares: Vec<f64>,
    pub noise_variance: f64,
    pub rows: usize,
    pub is_centred: bool,
    pub is_whitened: bool,
    pub names: Option<Vec<String>>,
    /// Version 1 ends before this.
    pub scales: Vec<f64>,
    pub digits: Vec<f64>,
    /// The length of a unit step in each coordinate, or 0 if that coordinate is always 0.
    pub steps: Vec<f64>,
}

impl Record {
    /// Cuts each component's figures down to `count`.
    pub fn keep(&mut self, count: usize) {
        for figures in
            [&mut self.singular_values, &mut self.deviations, &mut self.shares, &mut self.digits, &mut self.steps]
        {
            figures.truncate(count);
        }
        self.components.truncate(count);
    }

    /// Fills in what version 1 lacks, for data that is rounded to `epsilon`. Its values were good to a few ε of the
    /// largest, and it whitened by no less than ε times the first deviation.
    fn upgraded(self, epsilon: f64) -> Self {
        let first = |all: &[f64]| all.first().copied().unwrap_or(0.0);
        let (floor, largest) = (epsilon * first(&self.deviations), first(&self.singular_values));
        let step = |&deviation: &f64| if self.is_whitened && floor > 0.0 { deviation.max(floor) } else { 1.0 };
        let digits = |value: &f64| digits_of((value / largest).powi(2), Method::MARGIN * f64::EPSILON, epsilon);
        let (steps, digits) =
            (self.deviations.iter().map(step).collect(), self.singular_values.iter().map(digits).collect());
        Self { scales: vec![1.0; self.mean.len()], digits, steps, ..self }
    }
}

impl Contents for Record {
    fn decode<T>(version: u32, bytes: &[u8]) -> postcard::Result<Self> {
        if version > 1 {
            return postcard::from_bytes(bytes);
        }
        // Three empty lists stand for what it lacks.
        let old: Self = postcard::from_bytes(&[bytes, &[0; 3]].concat())?;
        Ok(old.upgraded(if size_of::<T>() == size_of::<f32>() { f32::EPSILON.into() } else { f64::EPSILON }))
    }

    fn is_consistent(&self) -> bool {
        let (count, features) = (self.components.len(), self.mean.len());
        let figures = [&self.singular_values, &self.deviations, &self.shares, &self.digits, &self.steps];
        (1..=features).contains(&count)
            && self.components.iter().chain([&self.scales]).all(|entries| entries.len() == features)
            && figures.iter().all(|figures| figures.len() == count)
            && self.names.as_ref().is_none_or(|names| names.len() == features)
    }
}
