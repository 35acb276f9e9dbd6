//! A Gram matrix of the data along chosen directions.
//!
//! The data along each is found in double-double and rounded once, so a direction in which the features cancel to ten
//! digits is measured as well as any other.

use super::equations::Equations;
use super::residuals::{PART_BYTES, kernel, residuals};
use crate::array::{MatRef, Matrix, Real, Tiles};
use crate::error::Result;
use crate::ops::cast;
use crate::runtime::{Event, Queue};
use crate::stats::{Gather, Reader, Rows, Runs, State, Task};
use crate::team::{Packed, Portable};

/// The cross-products of X·`directions`, for the scaled X, with `blank` on the diagonal where the data is all zero. A
/// direction's entries below `noise` times its largest count as zero, and those features are not read.
pub(super) fn gram_along<T: Real, W: Real>(
    queue: &Queue,
    equations: &Equations<'_, W>,
    (directions, noise): (MatRef<'_, W>, W),
    blank: W,
    data: &mut Reader<'_, T>,
    ready: &Event,
) -> Result<(Matrix<W>, Event)> {
    let (features, count) = directions.shape();
    let mut slopes = Matrix::<W>::workspace(queue, 2 * (features + 1), count, &[ready])?;
    let mut terms = Matrix::<i32>::workspace(queue, features + 1, count, &[ready])?;
    let convert = kernel::<T, W>(queue, "directions_to_slopes")?
        .flag(equations.centred)
        .value(noise)
        .equations(equations)
        .read(&directions);
    let converted = convert.write(&mut slopes).write(&mut terms).run(queue, count, &[ready])?;

    let moments = data.sum(queue, &Along { columns: equations.columns.share(), slopes, terms, ready: converted })?;

    let mut products = Matrix::workspace(queue, count, count, &[&moments.ready])?;
    let (tiles, groups) = Tiles::one_each((count, count), queue.group_size());
    let unscale = kernel::<T, W>(queue, "plain_cross_products")?
        .bytes(tiles)
        .flag(equations.centred)
        .value(blank)
        .moments(&moments);
    let unscaled = unscale.write(&mut products).run(queue, groups, &[&moments.ready])?;
    Ok((products, unscaled))
}

/// The pass that gathers the moments of the data along the directions of `slopes`.
pub(super) struct Along<W> {
    columns: Matrix<W>,
    slopes: Matrix<W>,
    terms: Matrix<i32>,
    ready: Event,
}

impl<T: Real, W: Real> Task<T> for Along<W> {
    const NAME: &'static str = "a second Gram matrix";
    type Sum = State<W>;

    fn most_rows(&self) -> usize {
        (PART_BYTES / (self.slopes.ncols() * size_of::<W>())).max(self.slopes.ncols())
    }

    fn add(
        &self,
        queue: &Queue,
        sum: &mut Option<State<W>>,
        first_row: usize,
        rows: Rows<'_, T>,
        ready: &Event,
    ) -> Result<Event> {
        let (ready, features) = (Event::join([ready, &self.ready])?, (rows.x, rows.y.without_columns()));
        let ([along, none], mut done) = residuals(queue, &self.columns, features, (&self.slopes, &self.terms), &ready)?;
        let mut wide_weights = Matrix::workspace(queue, rows.weights_or_none()?.nrows(), 1, &[&done])?;
        if let Some(weights) = rows.weights {
            done = cast(queue, weights, &mut wide_weights, &[&done])?;
        }
        let rows = Rows { x: along.view(), y: none.view(), weights: rows.weights.map(|_| wide_weights.view()) };
        State::accumulate(queue, sum, rows, first_row, Runs::Wide, &done)
    }

    fn merge(queue: &Queue, sum: State<W>, other: &State<W>) -> Result<State<W>> {
        <Gather<W> as Task<W>>::merge(queue, sum, other)
    }
}

impl<W: Real> Portable for Along<W> {
    type Parcel = [Packed; 3];

    fn pack(&self, queue: &Queue) -> Result<[Packed; 3]> {
        let Self { columns, slopes, terms, ready } = self;
        Ok([Packed::new(queue, columns, ready)?, Packed::new(queue, slopes, ready)?, Packed::new(queue, terms, ready)?])
    }

    fn unpack(queue: &Queue, [columns, slopes, terms]: [Packed; 3]) -> Result<Self> {
        let (columns, slopes, terms) = (columns.matrix(queue)?, slopes.matrix(queue)?, terms.matrix(queue)?);
        Ok(Self { columns, slopes, terms, ready: Event::default() })
    }
}
