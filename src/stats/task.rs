//! Sums over the rows, which any device or rank can take a share of.

use std::marker::PhantomData;

use super::batch::Batch;
use super::demeaning::Demeaning;
use super::rows::Rows;
use super::slab::Method;
use super::state::{Faulty, State};
use crate::array::{Matrix, Real};
use crate::blas::Summation;
use crate::error::Result;
use crate::kernels::weights::Program;
use crate::runtime::{Event, Queue};
use crate::team::Portable;

/// All that is needed for a pass over data of type `T`.
pub(crate) trait Task<T>: Portable {
    /// Tells the other ranks which kind of task this is.
    const NAME: &'static str;
    type Sum: Portable;

    /// The most rows to add at a time on `queue`.
    fn most_rows(&self, queue: &Queue) -> usize;

    /// Adds `rows`, the first of which is number `first_row`, to `sum`, or starts it with them.
    fn add(
        &self,
        queue: &Queue,
        sum: &mut Option<Self::Sum>,
        first_row: usize,
        rows: Rows<'_, T>,
        ready: &Event,
    ) -> Result<Event>;

    fn merge(queue: &Queue, sum: Self::Sum, other: &Self::Sum) -> Result<Self::Sum>;

    /// Fails if the rows held a bad value. Each rank checks its own sum, so that the error can name it.
    fn check(_queue: &Queue, _sum: &Self::Sum, _features: usize) -> Result<()> {
        Ok(())
    }
}

/// How many rows of `row_bytes` a pass may hold copies of at a time.
pub(crate) fn rows_in_hand(queue: &Queue, row_bytes: usize) -> usize {
    const CORE_BYTES: usize = 2 << 20;
    const LEAST_BYTES: usize = 32 << 20;

    ((CORE_BYTES * queue.capabilities().cores).max(LEAST_BYTES) / row_bytes.max(1)).max(1)
}

/// Adds a batch whose first row is number `first_row` to `sum`, less any fixed effects.
pub(super) fn add_batch<T: Real, K: Task<T>>(
    queue: &Queue,
    (task, demeaning): (&K, Option<&Demeaning>),
    sum: &mut Option<K::Sum>,
    first_row: usize,
    batch: &Batch<'_, T>,
) -> Result<Event> {
    let width = batch.widths().0 + batch.widths().1;
    let copied = demeaning.map_or(usize::MAX, |_| rows_in_hand(queue, width * size_of::<T>()).max(2 * width));
    batch.for_each_part(queue, task.most_rows(queue).min(copied), |first, rows, ready| {
        let mut add = |rows: Rows<'_, T>, ready: &Event| task.add(queue, sum, first_row + first, rows, ready);
        match demeaning {
            Some(demeaning) => demeaning.subtract(queue, rows, ready, &mut add),
            None => add(rows, ready),
        }
    })
}

/// The first pass, which gathers the moments.
pub(crate) struct Gather<W> {
    method: Method,
    /// Whether every weight above zero counts as 1.
    evens_weights: bool,
    wide: PhantomData<W>,
}

impl<W> Gather<W> {
    pub fn new(method: Method) -> Self {
        Self { method, evens_weights: false, wide: PhantomData }
    }

    /// The moments of the rows that have weight, as if they all had the same.
    pub fn with_even_weights() -> Self {
        Self { evens_weights: true, ..Self::new(Summation::Wide.into()) }
    }
}

impl<W: Real> Portable for Gather<W> {
    type Parcel = (Method, bool);

    fn pack(&self, _: &Queue) -> Result<Self::Parcel> {
        Ok((self.method, self.evens_weights))
    }

    fn unpack(_: &Queue, (method, evens_weights): Self::Parcel) -> Result<Self> {
        Ok(Self { evens_weights, ..Self::new(method) })
    }
}

impl<T: Real, W: Real> Task<T> for Gather<W> {
    const NAME: &'static str = "moments";
    type Sum = State<W>;

    fn most_rows(&self, _: &Queue) -> usize {
        usize::MAX
    }

    fn add(
        &self,
        queue: &Queue,
        sum: &mut Option<State<W>>,
        first_row: usize,
        rows: Rows<'_, T>,
        ready: &Event,
    ) -> Result<Event> {
        let Some(weights) = rows.weights.filter(|_| self.evens_weights) else {
            return State::accumulate(queue, sum, rows, first_row, self.method, ready);
        };
        let mut even = Matrix::workspace(queue, rows.len(), 1, &[ready])?;
        let evened = Program::<W, T>::new(queue, &[])?.even_weights(&weights, &mut even).run_items(
            queue,
            rows.len(),
            &[ready],
        )?;
        State::accumulate(queue, sum, Rows { weights: Some(even.view()), ..rows }, first_row, self.method, &evened)
    }

    fn merge(queue: &Queue, sum: State<W>, other: &State<W>) -> Result<State<W>> {
        sum.merge(queue, other, Faulty::Keep)
    }

    fn check(queue: &Queue, sum: &State<W>, features: usize) -> Result<()> {
        sum.checked_rows(queue, features).map(drop)
    }
}

/// The sum of two that may each be of no rows. `other` is unpacked on `queue`.
pub(super) fn merge_in<T, K: Task<T>>(
    queue: &Queue,
    sum: Option<K::Sum>,
    other: Option<<K::Sum as Portable>::Parcel>,
) -> Result<Option<K::Sum>> {
    match (sum, other.map(|parcel| K::Sum::unpack(queue, parcel)).transpose()?) {
        (Some(sum), Some(other)) => K::merge(queue, sum, &other).map(Some),
        (sum, other) => Ok(sum.or(other)),
    }
}
