//! A Gram matrix of the data along chosen directions.
//!
//! The data along each is found in double-double and rounded once, so a direction in which the features cancel to ten
//! digits is measured as well as any other.

use super::equations::Equations;
use super::refine::{PART_BYTES, kernel, residuals};
use crate::array::{MatRef, Matrix, Real, Tiles};
use crate::error::{Error, Result};
use crate::ops::cast;
use crate::runtime::{Event, Queue};
use crate::stats::{Reader, Rows, Runs, State};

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

    let mut moments = None;
    data.pass(queue, (PART_BYTES / (count * size_of::<W>())).max(count), |first_row, rows, ready| {
        let ready = Event::join([ready, &converted])?;
        let ([along, none], mut done) =
            residuals(queue, equations, (rows.x, rows.y.block(.., ..0)?), (&slopes, &terms), &ready)?;
        let mut wide_weights =
            Matrix::workspace(queue, rows.weights.map_or(0, |weights| weights.nrows()), 1, &[&done])?;
        if let Some(weights) = rows.weights {
            done = cast(queue, weights, &mut wide_weights, &[&done])?;
        }
        let rows = Rows { x: along.view(), y: none.view(), weights: rows.weights.map(|_| wide_weights.view()) };
        State::<W>::accumulate(queue, &mut moments, rows, first_row, Runs::Wide, &done)
    })?;
    let moments = moments.ok_or(Error::NoRows { at: queue.site() })?;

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
