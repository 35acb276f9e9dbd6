//! The pass that measures the data along some directions.

use serde::{Deserialize, Serialize};

use crate::array::{Matrix, Real, Uplo};
use crate::blas::{gemm, syrk};
use crate::error::Result;
use crate::models::placing::{Weighing, place};
use crate::ops::fold::{Combine, Fold, Term};
use crate::runtime::{Event, Queue};
use crate::stats::{Rows, Task, Total, rows_in_hand};
use crate::team::{Packed, Portable};

/// What is summed, of the rows X in common units, each times the root of its weight, and `Y = X·directions`.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Wanted {
    /// The lower triangle of `YᵀY`.
    Gram,
    /// `XᵀY`, beside the weighted sums of the features and their squares. Below the sums is the whole weight, and two
    /// below the squares the number of rows that have any.
    Products,
}

pub(super) struct Projection<W> {
    pub wanted: Wanted,
    /// A `Placing` for each feature. With none, and no directions, it sums the features as they are.
    pub placings: Matrix<W>,
    pub directions: Matrix<W>,
    pub ready: Event,
}

impl<T: Real, W: Real> Task<T> for Projection<W> {
    const NAME: &'static str = "a projection";
    type Sum = Total<W>;

    fn most_rows(&self, _: &Queue) -> usize {
        usize::MAX
    }

    fn add(
        &self,
        queue: &Queue,
        total: &mut Option<Total<W>>,
        _: usize,
        rows: Rows<'_, T>,
        ready: &Event,
    ) -> Result<Event> {
        let most = rows_in_hand(queue, rows.x.ncols() * size_of::<W>()).max(self.directions.ncols());
        rows.parts(most).try_fold(ready.clone(), |ready, part| self.add_part(queue, total, part?.1, &ready))
    }

    fn merge(queue: &Queue, total: Total<W>, other: &Total<W>) -> Result<Total<W>> {
        total.plus(queue, other)
    }
}

impl<W: Real> Projection<W> {
    fn add_part<T: Real>(
        &self,
        queue: &Queue,
        total: &mut Option<Total<W>>,
        rows: Rows<'_, T>,
        ready: &Event,
    ) -> Result<Event> {
        let ready = Event::join([ready, &self.ready].into_iter().chain(total.as_ref().map(|it| &it.ready)))?;
        let (features, count, is_gram) = (rows.x.ncols(), self.directions.ncols(), self.wanted == Wanted::Gram);
        let mut placed = Matrix::workspace(queue, features + if is_gram { 0 } else { 2 }, rows.len(), &[&ready])?;
        let mut done = place(queue, rows, self.placings.view(), Weighing::Root, placed.view_mut(), &ready)?;
        let mut along = Matrix::workspace(queue, rows.len(), count, &[&ready])?;
        let x = placed.t().block(.., ..self.directions.nrows())?;
        done = gemm(queue, W::ONE, x, &self.directions, W::ZERO, &mut along, &[&done])?;

        let (height, width) = if is_gram { (count, count) } else { (features + 2, count + 2) };
        let Total { sums, ready: summed } = Total::so_far(queue, total, (height, width), &done)?;
        done = summed.clone();
        if is_gram {
            done = syrk(queue, Uplo::Lower, W::ONE, along.t(), W::ONE, sums, &[&done])?;
        } else {
            let (products, rest) = sums.view_mut().split_at_col(count)?;
            let ((first, second), roots) = (rest.split_at_col(1)?, placed.t().block(.., features..=features)?);
            let adding = |term| Fold { beta: W::ONE, ..Fold::new(term, Combine::Sum) };
            done = gemm(queue, W::ONE, &placed, &along, W::ONE, products, &[&done])?;
            done = adding(Term::Product(roots)).columns(queue, placed.t(), first, &[&done])?;
            done = adding(Term::Square).columns(queue, placed.t(), second, &[&done])?;
        }
        summed.clone_from(&done);
        Ok(done)
    }
}

impl<W: Real> Portable for Projection<W> {
    type Parcel = (Wanted, [Packed; 2]);

    fn pack(&self, queue: &Queue) -> Result<Self::Parcel> {
        let pack = |matrix| Packed::new(queue, matrix, &self.ready);
        Ok((self.wanted, [pack(&self.placings)?, pack(&self.directions)?]))
    }

    fn unpack(queue: &Queue, (wanted, [placings, directions]): Self::Parcel) -> Result<Self> {
        Ok(Self {
            wanted,
            placings: placings.matrix(queue)?,
            directions: directions.matrix(queue)?,
            ready: Event::default(),
        })
    }
}
