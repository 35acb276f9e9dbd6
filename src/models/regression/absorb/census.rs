//! The two passes that effects are solved from: one for the rows' labels, and one for each level's sums.

use std::marker::PhantomData;

use crate::array::{Matrix, Real};
use crate::error::Result;
use crate::kernels::effects::Program;
use crate::kernels::shared::Starts;
use crate::models::placing::{Weighing, place};
use crate::ops::copy;
use crate::ops::sort::{Sorted, shares};
use crate::runtime::{Event, Queue};
use crate::stats::{Duty, Rows, Task, Total, rows_in_hand};
use crate::team::{Packed, Portable};

pub(crate) fn duties<T: Real, W: Real>() -> [Duty<T>; 2] {
    [Duty::of::<Census<W>>(), Duty::of::<LevelSums<W>>()]
}

/// The pass that lists every row's labels and weight, in no particular order.
#[derive(Default)]
pub(super) struct Census<W>(PhantomData<W>);

/// A column of codes for each factor and then each column of clusters. A row of no weight has `u32::MAX`.
pub(super) struct Listed<W> {
    pub codes: Matrix<u32>,
    pub weights: Matrix<W>,
    pub ready: Event,
}

pub(super) struct Lists<W>(Vec<Listed<W>>);

impl<W: Real> Lists<W> {
    pub fn joined(&self, queue: &Queue) -> Result<Listed<W>> {
        let mut ready = Event::join(self.0.iter().map(|it| &it.ready))?;
        if let [Listed { codes, weights, .. }] = &self.0[..] {
            return Ok(Listed { codes: codes.share(), weights: weights.share(), ready });
        }
        let (rows, mut at) = (self.0.iter().map(|it| it.codes.nrows()).sum(), 0);
        let mut codes = Matrix::workspace(queue, rows, self.0[0].codes.ncols(), &[&ready])?;
        let mut weights = Matrix::workspace(queue, rows, 1, &[&ready])?;
        for list in &self.0 {
            let own = at..at + list.codes.nrows();
            ready = copy(queue, &list.codes, codes.view_mut().block(own.clone(), ..)?, &[&ready])?;
            ready = copy(queue, &list.weights, weights.view_mut().block(own.clone(), ..)?, &[&ready])?;
            at = own.end;
        }
        Ok(Listed { codes, weights, ready })
    }
}

impl<T: Real, W: Real> Task<T> for Census<W> {
    const NAME: &'static str = "labels";
    type Sum = Lists<W>;

    fn most_rows(&self, _: &Queue) -> usize {
        usize::MAX
    }

    fn add(
        &self,
        queue: &Queue,
        lists: &mut Option<Lists<W>>,
        _: usize,
        rows: Rows<'_, T>,
        ready: &Event,
    ) -> Result<Event> {
        let columns: Vec<_> = rows.factors.into_iter().chain(rows.clusters).flatten().collect();
        let mut codes = Matrix::workspace(queue, rows.len(), columns.len(), &[ready])?;
        let (mut weights, mut done) = (Matrix::workspace(queue, rows.len(), 1, &[ready])?, ready.clone());
        let (program, (share, groups)) = (Program::<W, T>::new(queue, &[])?, shares(queue, rows.len()));
        for (j, column) in columns.iter().enumerate() {
            let (mut to, mut weights) =
                (codes.view_mut().col(j)?, weights.view_mut().block(..if j == 0 { rows.len() } else { 0 }, ..)?);
            done = program.take_labels(share, &rows.weights_or_none()?, column, &mut to, &mut weights).run(
                queue,
                groups,
                &[&done],
            )?;
        }
        lists.get_or_insert(Lists(Vec::new())).0.push(Listed { codes, weights, ready: done.clone() });
        Ok(done)
    }

    fn merge(queue: &Queue, mut lists: Lists<W>, other: &Lists<W>) -> Result<Lists<W>> {
        lists.0.push(other.joined(queue)?);
        Ok(lists)
    }
}

impl<W: Real> Portable for Census<W> {
    type Parcel = ();

    fn pack(&self, _: &Queue) -> Result<()> {
        Ok(())
    }

    fn unpack(_: &Queue, (): ()) -> Result<Self> {
        Ok(Self(PhantomData))
    }
}

impl<W: Real> Portable for Lists<W> {
    type Parcel = [Packed; 2];

    fn pack(&self, queue: &Queue) -> Result<Self::Parcel> {
        let Listed { codes, weights, ready } = self.joined(queue)?;
        Ok([Packed::new(queue, &codes, &ready)?, Packed::new(queue, &weights, &ready)?])
    }

    fn unpack(queue: &Queue, [codes, weights]: Self::Parcel) -> Result<Self> {
        Ok(Self(vec![Listed { codes: codes.matrix(queue)?, weights: weights.matrix(queue)?, ready: Event::default() }]))
    }
}

/// The pass that gives each level a column: the weighted sums of its features and targets, in standard units.
pub(super) struct LevelSums<W> {
    pub starts: Starts,
    pub placings: Matrix<W>,
}

impl<T: Real, W: Real> Task<T> for LevelSums<W> {
    const NAME: &'static str = "sums by level";
    type Sum = Total<W>;

    /// Each part has sums for every level, so it should have at least as many rows.
    fn most_rows(&self, queue: &Queue) -> usize {
        rows_in_hand(queue, self.placings.ncols() * size_of::<W>()).max(self.starts.count.iter().sum::<u32>() as usize)
    }

    fn add(
        &self,
        queue: &Queue,
        total: &mut Option<Total<W>>,
        _: usize,
        rows: Rows<'_, T>,
        ready: &Event,
    ) -> Result<Event> {
        let (Starts { first, count }, width, features) = (self.starts, self.placings.ncols(), rows.x.ncols());
        let mut placed = Matrix::workspace(queue, width, rows.len(), &[ready])?;
        let ((of_x, of_y), (x, y)) =
            (self.placings.view().split_at_col(features)?, placed.view_mut().split_at_row(features)?);
        let ready = place(queue, rows, of_x, Weighing::Whole, x, ready)?;
        let ready = place(queue, Rows { x: rows.y, ..rows }, of_y, Weighing::Whole, y, &ready)?;

        let mut own = Total::zeros(queue, (width, count.iter().sum::<u32>() as usize), &ready)?;
        for (factor, codes) in rows.factors.into_iter().flatten().enumerate() {
            let sums =
                own.sums.view_mut().t().block(first[factor] as usize..(first[factor] + count[factor]) as usize, ..)?;
            own.ready =
                Sorted::new(queue, codes, count[factor], &own.ready)?.sum(queue, placed.t(), sums, &own.ready)?;
        }
        let sum = match total.take() {
            Some(earlier) => earlier.plus(queue, &own)?,
            None => own,
        };
        Ok(total.insert(sum).ready.clone())
    }

    fn merge(queue: &Queue, sum: Total<W>, other: &Total<W>) -> Result<Total<W>> {
        sum.plus(queue, other)
    }
}

impl<W: Real> Portable for LevelSums<W> {
    type Parcel = ([[u32; 3]; 2], Packed);

    fn pack(&self, queue: &Queue) -> Result<Self::Parcel> {
        Ok(([self.starts.first, self.starts.count], Packed::new(queue, &self.placings, &Event::default())?))
    }

    fn unpack(queue: &Queue, ([first, count], placings): Self::Parcel) -> Result<Self> {
        Ok(Self { starts: Starts { first, count }, placings: placings.matrix(queue)? })
    }
}
