//! The moments of the folds of a cross-validation.

use std::marker::PhantomData;

use crate::array::Real;
use crate::blas::Summation;
use crate::error::Result;
use crate::runtime::{Event, Queue};
use crate::stats::{Gather, Rows, State, Task};
use crate::team::Portable;

/// The pass that gathers them. Row i is in fold `i % count`.
pub(super) struct Dealing<W>(pub usize, pub PhantomData<W>);

/// A fold with no rows has no moments.
pub(super) struct Folds<W>(pub Vec<Option<State<W>>>);

impl<T: Real, W: Real> Task<T> for Dealing<W> {
    const NAME: &'static str = "moments by fold";
    type Sum = Folds<W>;

    fn most_rows(&self, _: &Queue) -> usize {
        usize::MAX
    }

    fn add(
        &self,
        queue: &Queue,
        folds: &mut Option<Folds<W>>,
        first_row: usize,
        rows: Rows<'_, T>,
        ready: &Event,
    ) -> Result<Event> {
        let (count, mut done) = (self.0, ready.clone());
        let Folds(folds) = folds.get_or_insert_with(|| Folds((0..count).map(|_| None).collect()));
        for first in 0..count.min(rows.len()) {
            let (own, row) = (rows.range(first..rows.len())?, first_row + first);
            let own = Rows {
                x: own.x.every(count),
                y: own.y.every(count),
                weights: own.weights.map(|it| it.every(count)),
                ..own
            };
            done = State::accumulate(queue, &mut folds[row % count], own, row / count, Summation::Wide, &done)?;
        }
        Ok(done)
    }

    fn merge(queue: &Queue, folds: Folds<W>, other: &Folds<W>) -> Result<Folds<W>> {
        let merged = folds.0.into_iter().zip(&other.0).map(|(own, theirs)| merged(queue, own, theirs.as_ref()));
        merged.collect::<Result<_>>().map(Folds)
    }

    fn check(queue: &Queue, Folds(folds): &Folds<W>, features: usize) -> Result<()> {
        let mut each = folds.iter().enumerate().filter_map(|(fold, moments)| Some((fold, moments.as_ref()?)));
        each.try_for_each(|(fold, moments)| {
            moments.checked_rows_by(queue, features, |row| row * folds.len() + fold).map(drop)
        })
    }
}

fn merged<W: Real>(queue: &Queue, own: Option<State<W>>, other: Option<&State<W>>) -> Result<Option<State<W>>> {
    match (own, other) {
        (Some(own), Some(other)) => <Gather<W> as Task<W>>::merge(queue, own, other).map(Some),
        (own, other) => Ok(own.or(other.map(State::share))),
    }
}

/// The moments of all of the `folds`, and for each one those of the others, if there are several.
pub(super) fn complements<W: Real>(queue: &Queue, folds: &[&State<W>]) -> Result<(State<W>, Vec<State<W>>)> {
    let (mut others, mut before, mut after) = (Vec::new(), None, None);
    for &fold in folds {
        others.push(before.as_ref().map(State::share));
        before = merged(queue, before, Some(fold))?;
    }
    for (own, &fold) in others.iter_mut().zip(folds).rev() {
        *own = merged(queue, own.take(), after.as_ref())?;
        after = merged(queue, after, Some(fold))?;
    }
    let whole = before.ok_or_else(|| queue.site().invalid("there are no folds; cross-validation needs at least 2"))?;
    Ok((whole, others.into_iter().flatten().collect()))
}

impl<W: Real> Portable for Dealing<W> {
    type Parcel = usize;

    fn pack(&self, _: &Queue) -> Result<usize> {
        Ok(self.0)
    }

    fn unpack(_: &Queue, count: usize) -> Result<Self> {
        Ok(Self(count, PhantomData))
    }
}

impl<W: Real> Portable for Folds<W> {
    type Parcel = Vec<Option<<State<W> as Portable>::Parcel>>;

    fn pack(&self, queue: &Queue) -> Result<Self::Parcel> {
        self.0.iter().map(|fold| fold.as_ref().map(|it| it.pack(queue)).transpose()).collect()
    }

    fn unpack(queue: &Queue, folds: Self::Parcel) -> Result<Self> {
        folds
            .into_iter()
            .map(|fold| fold.map(|it| State::unpack(queue, it)).transpose())
            .collect::<Result<_>>()
            .map(Self)
    }
}
