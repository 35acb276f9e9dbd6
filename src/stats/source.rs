//! Data that arrives a batch at a time.

use std::ops::Range;

use super::Batch;
use crate::array::Real;
use crate::error::{CallSite, Result};

/// Rows that come a batch at a time, from files, a database or a generator. [`Batches`] is one for data in memory.
///
/// A batch is finished with before the next is asked for, so a source can reuse its buffers.
pub trait BatchSource<T> {
    /// Goes back to the first batch, and says whether it could. It is called before each pass. A stream returns
    /// `false`, and is then read once.
    fn reset(&mut self) -> Result<bool>;

    /// The next batch, or `None` at the end. [`Error::from_source`](crate::Error::from_source) wraps a failure of your
    /// own.
    fn next(&mut self) -> Result<Option<Batch<'_, T>>>;
}

/// A [`BatchSource`] over batches in memory.
///
/// ```
/// use clflow::{Batch, Batches, LinearRegression, Queue, ndarray::array};
///
/// let (x, y) = ([array![1.0_f32, 2.0], array![3.0]], [array![3.0, 5.0], array![7.0]]);
/// let mut source = Batches::new(x.iter().zip(&y).map(|(x, y)| Batch::new(x, y)));
/// let model = LinearRegression::new().fit_source(&Queue::new()?, &mut source)?;
/// assert_eq!(model.rows(), 3);
/// # Ok::<(), clflow::Error>(())
/// ```
#[derive(Clone)]
pub struct Batches<'a, T> {
    batches: Vec<Batch<'a, T>>,
    next: usize,
}

impl<'a, T: Real> Batches<'a, T> {
    /// These batches, in order.
    pub fn new(batches: impl IntoIterator<Item = Batch<'a, T>>) -> Self {
        Self { batches: batches.into_iter().collect(), next: 0 }
    }

    /// One batch, cut into batches of `rows` rows.
    #[track_caller]
    pub fn split(whole: &Batch<'a, T>, rows: usize) -> Result<Self> {
        let site = CallSite::here("Batches::split");
        whole.check(site)?;
        if rows == 0 {
            return Err(site.invalid("a batch needs at least one row"));
        }
        let range = |first: usize| -> Range<usize> { first..whole.len().min(first.saturating_add(rows)) };
        (0..whole.len()).step_by(rows).map(|first| whole.range(range(first))).collect::<Result<Vec<_>>>().map(Self::new)
    }
}

impl<T: Real> BatchSource<T> for Batches<'_, T> {
    fn reset(&mut self) -> Result<bool> {
        self.next = 0;
        Ok(true)
    }

    fn next(&mut self) -> Result<Option<Batch<'_, T>>> {
        self.next += 1;
        Ok(self.batches.get(self.next - 1).cloned())
    }
}
