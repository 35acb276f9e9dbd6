//! What a streaming fit remembers.

use pyo3::prelude::*;

use crate::operand::Rows;
use crate::process::{Held, run, run_until_signal};
use crate::queue::Queue;
use crate::typed::{Number, Typed, width};

/// It never changes: each step makes another.
#[pyclass(frozen, module = "clflow._native")]
pub struct Moments {
    pub moments: Held<Typed<clflow::Moments<f32>, clflow::Moments<f64>>>,
}

impl Moments {
    pub fn new(moments: Typed<clflow::Moments<f32>, clflow::Moments<f64>>) -> Self {
        Self { moments: Held::new(moments) }
    }
}

#[pymethods]
impl Moments {
    #[staticmethod]
    fn empty(py: Python<'_>, queue: &Queue, features: usize, targets: usize, is_wide: bool) -> PyResult<Self> {
        typed!(width(is_wide), |(), T| {
            Ok(Self::new(T::wrap(run(py, || clflow::Moments::<T>::new(&queue.queue, features, targets))?)))
        })
    }

    #[staticmethod]
    fn from_bytes(py: Python<'_>, queue: &Queue, bytes: &[u8], is_wide: bool) -> PyResult<Self> {
        typed!(width(is_wide), |(), T| {
            Ok(Self::new(T::wrap(run(py, || clflow::Moments::<T>::from_bytes(&queue.queue, bytes))?)))
        })
    }

    fn to_bytes(&self, py: Python<'_>, queue: &Queue) -> PyResult<Vec<u8>> {
        typed!(&*self.moments, |moments, T| run(py, || moments.to_bytes(&queue.queue)))
    }

    fn rows(&self, py: Python<'_>, queue: &Queue) -> PyResult<usize> {
        typed!(&*self.moments, |moments, T| run(py, || moments.rows(&queue.queue)))
    }

    fn with_rows(&self, py: Python<'_>, queue: &Queue, rows: Rows<'_>, digits: Option<u32>) -> PyResult<Self> {
        typed!(&*self.moments, |moments, T| {
            let rows = rows.read_as::<T>()?;
            // Moments remember their digits, and an earlier batch may have asked for fewer.
            let digits = digits.unwrap_or(if size_of::<T>() == size_of::<f32>() { 6 } else { 12 });
            let add = |queue: &clflow::Queue| {
                let mut sum = moments.clone().digits(digits);
                rows.with_batch(|batch| sum.partial_fit(queue, batch)).map(|()| sum)
            };
            Ok(Self::new(T::wrap(run_until_signal(py, &queue.queue, add)?)))
        })
    }

    fn widened(&self, py: Python<'_>, queue: &Queue) -> PyResult<Self> {
        let moments = f32::pick(&self.moments)?;
        Ok(Self::new(Typed::F64(run(py, || moments.widen(&queue.queue))?)))
    }

    fn merged(&self, py: Python<'_>, queue: &Queue, other: &Self) -> PyResult<Self> {
        typed!(&*self.moments, |moments, T| {
            let other = T::pick(&other.moments)?;
            let merge = || {
                let mut sum = moments.clone();
                sum.merge(&queue.queue, other, &[]).map(|_| sum)
            };
            Ok(Self::new(T::wrap(run(py, merge)?)))
        })
    }
}
