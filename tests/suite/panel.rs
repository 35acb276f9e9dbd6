//! The generated panel in `tests/fixtures`, with R's results for it.

use std::sync::LazyLock;

use clflow::ndarray::{Array1, Array2, Axis, stack};
use clflow::{Batch, BatchSource, Batches, Estimate, LinearModel, Real};
use serde_json::Value;

use crate::support::*;

pub static R: LazyLock<Value> =
    LazyLock::new(|| serde_json::from_str(include_str!("../fixtures/inference_results.json")).unwrap());

/// A list, or a matrix by rows. `null` is NaN.
pub fn numbers(value: &Value) -> Vec<f64> {
    value
        .as_array()
        .map_or_else(|| vec![value.as_f64().unwrap_or(f64::NAN)], |all| all.iter().flat_map(numbers).collect())
}

pub fn codes(name: &str) -> Vec<u32> {
    numbers(&R["data"][name]).into_iter().map(|code| code as u32).collect()
}

pub fn column<T: Real>(name: &str) -> Array1<T> {
    numbers(&R["data"][name]).into_iter().map(real).collect()
}

pub struct Panel<T> {
    pub x: Array2<T>,
    pub y: Array1<T>,
    pub weights: Array1<T>,
}

impl<T: Real> Panel<T> {
    pub fn new() -> Self {
        Self { x: stack![Axis(1), column("X1"), column("X2"), column("X3")], y: column("y"), weights: column("w") }
    }

    pub fn batch(&self, is_weighted: bool) -> Batch<'_, T> {
        let batch = Batch::new(&self.x, &self.y);
        if is_weighted { batch.weights(&self.weights) } else { batch }
    }
}

pub fn tolerance<T: Real>() -> f64 {
    if size_of::<T>() == 8 {
        1e-9
    } else if has_f64() {
        2e-6
    } else {
        2e-4
    }
}

/// Relative to the largest that is expected, and with NaN in the same places.
#[track_caller]
pub fn assert_near(found: impl IntoIterator<Item = f64>, expected: &[f64], tolerance: f64) {
    let (found, size): (Vec<_>, _) =
        (found.into_iter().collect(), expected.iter().fold(0.0, |size: f64, it| size.max(it.abs())));
    assert_eq!(found.len(), expected.len());
    for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
        let is_near = (found - expected).abs() <= tolerance * size || (found.is_nan() && expected.is_nan());
        assert!(is_near, "{found} is not {expected}, at {index}");
    }
}

/// Each relative to itself.
#[track_caller]
pub fn assert_each_near(found: impl IntoIterator<Item = f64>, expected: &[f64], tolerance: f64) {
    let ratios: Vec<_> = found.into_iter().enumerate().map(|(index, found)| found / expected[index]).collect();
    assert_near(ratios, &vec![1.0; expected.len()], tolerance);
}

/// The first target's.
pub fn errors<T: Real>(model: &LinearModel<T>) -> Vec<f64> {
    model.coefficient_estimates().column(0).iter().map(Estimate::std_error).collect()
}

#[track_caller]
pub fn assert_says<V: std::fmt::Debug>(outcome: clflow::Result<V>, words: &str) {
    let message = outcome.unwrap_err().message();
    assert!(message.contains(words), "{message}");
}

/// Batches that cannot be read again.
pub struct Stream<'a>(pub Batches<'a, f32>);

impl BatchSource<f32> for Stream<'_> {
    fn reset(&mut self) -> clflow::Result<bool> {
        Ok(false)
    }

    fn next(&mut self) -> clflow::Result<Option<Batch<'_, f32>>> {
        self.0.next()
    }
}
