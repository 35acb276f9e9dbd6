//! Sums over the rows, which any device or rank can take a share of.

use std::marker::PhantomData;

use super::batch::Rows;
use super::slab::Method;
use super::state::{Faulty, State};
use crate::array::Real;
use crate::error::Result;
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

/// The first pass, which gathers the moments.
pub(crate) struct Gather<W>(Method, PhantomData<W>);

impl<W> Gather<W> {
    pub fn new(method: Method) -> Self {
        Self(method, PhantomData)
    }
}

impl<W: Real> Portable for Gather<W> {
    type Parcel = Method;

    fn pack(&self, _: &Queue) -> Result<Method> {
        Ok(self.0)
    }

    fn unpack(_: &Queue, method: Method) -> Result<Self> {
        Ok(Self::new(method))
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
        State::accumulate(queue, sum, rows, first_row, self.0, ready)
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
