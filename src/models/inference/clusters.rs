//! Sums over clusters, which parts, devices and ranks can each hold some of.

use crate::array::{MatMut, MatRef, Matrix, Real};
use crate::error::Result;
use crate::ops::copy;
use crate::ops::sort::{Runs, Sorted};
use crate::runtime::{Event, Queue};
use crate::team::{Packed, Portable};

/// A row of keys and a column of sums for each cluster.
pub(crate) struct ClusterSums<W> {
    pub keys: Matrix<u32>,
    pub sums: Matrix<W>,
    pub ready: Event,
}

impl<W: Real> ClusterSums<W> {
    /// Has `sum` write `width` sums for each distinct row of the `keys`. Waits.
    pub fn new(
        queue: &Queue,
        keys: &[MatRef<'_, u32>],
        width: usize,
        ready: &Event,
        sum: impl FnOnce(&Sorted, MatMut<'_, W>) -> Result<Event>,
    ) -> Result<Self> {
        let Runs { numbered, distinct } = Runs::new(queue, keys, ready)?;
        let mut sums = Matrix::workspace(queue, width, distinct.nrows(), &[&numbered.ready])?;
        sum(&numbered, sums.view_mut().t()).map(|ready| Self { keys: distinct, sums, ready })
    }

    /// The sums over the clusters that some `columns` of the keys make by themselves.
    pub fn by(&self, queue: &Queue, columns: std::ops::Range<usize>) -> Result<Self> {
        let keys = columns.map(|j| self.keys.view().block(.., j..=j)).collect::<Result<Vec<_>>>()?;
        Self::new(queue, &keys, self.sums.nrows(), &self.ready, |sorted, sums| {
            sorted.sum(queue, self.sums.t(), sums, &self.ready)
        })
    }

    fn share(&self) -> Self {
        Self { keys: self.keys.share(), sums: self.sums.share(), ready: self.ready.clone() }
    }
}

/// Lists that may name the same clusters. They are merged whenever the later ones outgrow the first, which keeps both
/// the memory and the work in proportion to the clusters.
pub(crate) struct Pile<W>(Vec<ClusterSums<W>>);

impl<W: Real> Pile<W> {
    pub fn add(queue: &Queue, pile: Option<Self>, more: ClusterSums<W>) -> Result<Self> {
        let mut lists = pile.map_or_else(Vec::new, |pile| pile.0);
        lists.push(more);
        let (later, pile) = (lists[1..].iter().map(|it| it.keys.nrows()).sum::<usize>(), Self(lists));
        if later >= pile.0[0].keys.nrows() { Ok(Self(vec![pile.merged(queue)?])) } else { Ok(pile) }
    }

    pub fn merged(&self, queue: &Queue) -> Result<ClusterSums<W>> {
        let (first, count) = (&self.0[0], self.0.iter().map(|it| it.keys.nrows()).sum());
        if self.0.len() == 1 {
            return Ok(first.share());
        }
        let mut ready = Event::join(self.0.iter().map(|it| &it.ready))?;
        let mut keys = Matrix::workspace(queue, count, first.keys.ncols(), &[&ready])?;
        let (mut sums, mut at) = (Matrix::workspace(queue, first.sums.nrows(), count, &[&ready])?, 0);
        for list in &self.0 {
            let own = at..at + list.keys.nrows();
            ready = copy(queue, &list.keys, keys.view_mut().block(own.clone(), ..)?, &[&ready])?;
            ready = copy(queue, &list.sums, sums.view_mut().block(.., own.clone())?, &[&ready])?;
            at = own.end;
        }
        ClusterSums { keys, sums, ready }.by(queue, 0..first.keys.ncols())
    }
}

impl<W: Real> Portable for Pile<W> {
    type Parcel = [Packed; 2];

    fn pack(&self, queue: &Queue) -> Result<Self::Parcel> {
        let ClusterSums { keys, sums, ready } = self.merged(queue)?;
        Ok([Packed::new(queue, &keys, &ready)?, Packed::new(queue, &sums, &ready)?])
    }

    fn unpack(queue: &Queue, [keys, sums]: Self::Parcel) -> Result<Self> {
        Ok(Self(vec![ClusterSums { keys: keys.matrix(queue)?, sums: sums.matrix(queue)?, ready: Event::default() }]))
    }
}
