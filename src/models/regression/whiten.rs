//! The pass that gathers a Gram matrix of the data along many directions.
//!
//! The data along each is found from split products and rounded once, so a direction in which the features cancel to
//! seven digits is measured as well as any other.

use super::equations::Equations;
use crate::array::{MatRef, Matrix, Real, Tiles};
use crate::blas::{Summation, gemm};
use crate::error::Result;
use crate::kernels::Record;
use crate::kernels::shared::{SPLIT_ROWS, Standard};
use crate::kernels::whiten::Program;
use crate::ops::cast;
use crate::runtime::{Event, Queue};
use crate::stats::{Gather, Reader, Rows, State, Task, rows_in_hand};
use crate::team::{Packed, Portable};

/// The cross-products of X·`directions`, for the scaled X, and any penalty's part in them. The diagonal has `blank`
/// where the data is all zero.
pub(super) fn gram_along<T: Real, W: Real>(
    queue: &Queue,
    equations: &Equations<'_, W>,
    directions: MatRef<'_, W>,
    blank: W,
    data: &mut Reader<'_, T>,
    ready: &Event,
) -> Result<(Matrix<W>, Event)> {
    let ((features, count), program) = (directions.shape(), Program::<W, T, W>::new(queue, &[])?);
    let mut standards = Matrix::workspace(queue, Standard::<W>::LEN, features, &[ready])?;
    let mut split = Matrix::workspace(queue, 3 * features, count, &[ready])?;
    let ready = program
        .split_directions(equations.centred, equations.columns(), &directions, &mut standards, &mut split)
        .run(queue, count, &[ready])?;
    let moments = data.sum(queue, &Along { standards, split, ready })?;

    let mut products = Matrix::workspace(queue, count, count, &[&moments.ready])?;
    let (tiles, groups) = Tiles::one_each((count, count), queue.group_size());
    let unscale = program.plain_cross_products(tiles, equations.centred, blank, moments.view(), &mut products);
    let unscaled = unscale.run(queue, groups, &[&moments.ready])?;
    let done = equations.add_penalty(queue, directions, products.view_mut(), unscaled)?;
    Ok((products, done))
}

/// The pass that gathers the moments of the data along some directions.
pub(super) struct Along<W> {
    standards: Matrix<W>,
    /// The directions' heads, over their tails, over themselves.
    split: Matrix<W>,
    ready: Event,
}

impl<W: Real> Along<W> {
    /// `x` along the directions.
    fn project<T: Real>(&self, queue: &Queue, x: MatRef<'_, T>, ready: &Event) -> Result<(Matrix<W>, Event)> {
        let (rows, features) = x.shape();
        let mut by_rows = Matrix::workspace(queue, 2 * features, rows, &[ready])?;
        let cut = Program::<W, T, W>::new(queue, &[])?
            .split_rows(&x, &self.standards, &mut by_rows.view_mut().t())
            .run(queue, rows.div_ceil(SPLIT_ROWS), &[ready])?;
        let (split, (heads, rest)) = (by_rows.t(), self.split.view().split_at_row(features)?);
        let mut along = Matrix::workspace(queue, self.split.ncols(), rows, &[ready])?;
        // The exact product goes first, so that it has cancelled before anything is rounded.
        let exact = gemm(queue, W::ONE, split.block(.., ..features)?, heads, W::ZERO, along.view_mut().t(), &[&cut])?;
        let whole = gemm(queue, W::ONE, split, rest, W::ONE, along.view_mut().t(), &[&exact])?;
        Ok((along, whole))
    }
}

impl<T: Real, W: Real> Task<T> for Along<W> {
    const NAME: &'static str = "a second Gram matrix";
    type Sum = State<W>;

    fn most_rows(&self, queue: &Queue) -> usize {
        rows_in_hand(queue, self.split.nrows() * size_of::<W>()).max(self.split.ncols())
    }

    fn add(
        &self,
        queue: &Queue,
        sum: &mut Option<State<W>>,
        first_row: usize,
        rows: Rows<'_, T>,
        ready: &Event,
    ) -> Result<Event> {
        let (along, mut done) = self.project(queue, rows.x, &Event::join([ready, &self.ready])?)?;
        let mut wide_weights = Matrix::workspace(queue, rows.weights_or_none()?.nrows(), 1, &[&done])?;
        if let Some(weights) = rows.weights {
            done = cast(queue, weights, &mut wide_weights, &[&done])?;
        }
        let (x, weights) = (along.t(), rows.weights.map(|_| wide_weights.view()));
        State::accumulate(queue, sum, Rows::new(x, x.without_columns(), weights), first_row, Summation::Wide, &done)
    }

    fn merge(queue: &Queue, sum: State<W>, other: &State<W>) -> Result<State<W>> {
        <Gather<W> as Task<W>>::merge(queue, sum, other)
    }
}

impl<W: Real> Portable for Along<W> {
    type Parcel = [Packed; 2];

    fn pack(&self, queue: &Queue) -> Result<[Packed; 2]> {
        Ok([Packed::new(queue, &self.standards, &self.ready)?, Packed::new(queue, &self.split, &self.ready)?])
    }

    fn unpack(queue: &Queue, [standards, split]: [Packed; 2]) -> Result<Self> {
        Ok(Self { standards: standards.matrix(queue)?, split: split.matrix(queue)?, ready: Event::default() })
    }
}
