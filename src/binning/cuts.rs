//! The bounds of the bins.

use serde::{Deserialize, Serialize};

use super::sketch::Sketch;
use super::survey::Rules;
use crate::array::Real;
use crate::error::{Error, Result};
use crate::kernels::shared::Extent;
use crate::runtime::Queue;

/// Each feature's ascending upper bounds. A value's bin is the first whose bound is greater than it.
///
/// A numeric feature's last bound is infinity, so new data always has a bin. A categorical feature's are 1, 2, … up to
/// one more than its greatest category, and in new data a greater one counts as missing. Cuts live on the host, so any
/// queue can use them.
#[derive(Clone, Debug)]
pub struct Cuts<T> {
    offsets: Vec<usize>,
    values: Vec<T>,
    missing: T,
    categorical: Vec<usize>,
}

/// The bounds as they go between ranks.
#[derive(Serialize, Deserialize)]
pub(super) struct Bounds {
    offsets: Vec<usize>,
    values: Vec<f64>,
}

impl Bounds {
    pub fn read<T: Real>(queue: &Queue, sketch: &Sketch<T>, categorical: &[usize]) -> Result<Self> {
        let (mut offsets, mut values) = (vec![0], Vec::new());
        for (feature, (Extent { greatest, weight }, mut bounds)) in sketch.read_cuts(queue)?.into_iter().enumerate() {
            if !weight.is_finite() {
                let message = "the sum of the weights overflows; scale them down".into();
                return Err(Error::NonFinite { message, at: queue.site() });
            }
            if categorical.binary_search(&feature).is_ok() {
                values.extend((0..=greatest.into_f64() as u32).map(|category| f64::from(category + 1)));
            } else {
                bounds.sort_by(f64::total_cmp);
                bounds.dedup();
                values.extend(bounds);
            }
            if values.len() >= i32::MAX as usize {
                return Err(queue.site().shape("the features have 2³¹ bins or more together; lower max_bin"));
            }
            offsets.push(values.len());
        }
        Ok(Self { offsets, values })
    }
}

impl<T: Real> Cuts<T> {
    pub(super) fn new(Bounds { offsets, values }: Bounds, missing: f64, categorical: Vec<usize>) -> Self {
        let missing = T::from_f64(missing);
        Self { offsets, values: values.into_iter().map(T::from_f64).collect(), missing, categorical }
    }

    /// The number of features.
    pub fn features(&self) -> usize {
        self.offsets.len() - 1
    }

    /// Where each feature's bounds start in [`values`](Self::values), and then their total. A histogram numbers its
    /// bins alike.
    pub fn offsets(&self) -> &[usize] {
        &self.offsets
    }

    /// All of the features' bounds, end to end.
    pub fn values(&self) -> &[T] {
        &self.values
    }

    /// The bounds of feature `index`, if there is one.
    pub fn feature(&self, index: usize) -> Option<&[T]> {
        (index < self.features()).then(|| &self.values[self.offsets[index]..self.offsets[index + 1]])
    }

    /// The categorical features, ascending.
    pub fn categorical(&self) -> &[usize] {
        &self.categorical
    }

    pub(super) fn rules(&self, queue: &Queue) -> Result<Rules<T>> {
        let limit = |(j, bins)| if self.categorical.binary_search(&j).is_ok() { bins } else { 0 };
        Rules::new(queue, self.missing, self.bin_counts().enumerate().map(limit))
    }

    pub(super) fn bin_counts(&self) -> impl Iterator<Item = usize> {
        self.offsets.windows(2).map(|ends| ends[1] - ends[0])
    }
}
