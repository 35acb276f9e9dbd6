//! The Gram matrix that an untested GPU must get right.

use ndarray::{Array2, Axis, concatenate, s};

use super::{Gram, Summation};
use crate::array::{Matrix, Real};
use crate::blas::trial::signs;
use crate::error::Result;
use crate::kernels::shared::Batch;
use crate::runtime::{Event, Proof, Queue, programs};

pub(super) fn proof<T: Real, W: Real>() -> Proof {
    let bytes = [size_of::<T>(), size_of::<W>()];
    Proof { work: "the Gram matrix", source: programs::GRAM, bytes, is_right: is_right::<T, W> }
}

/// Several tiles and groups, each with a ragged edge. Sums of ±1 are exact.
fn is_right<T: Real, W: Real>(queue: &Queue) -> Result<bool> {
    let (rows, columns) = (2053, 76);
    let values = signs::<T>(rows, columns, 4);
    let frame = Array2::from_shape_fn((columns, 2), |(_, j)| if j == 0 { W::ONE } else { W::ZERO });
    let (data, frame) = (Matrix::from_ndarray(queue, &values)?, Matrix::from_ndarray(queue, &frame)?);
    let (always, mut totals) = (Matrix::<i32>::empty(queue)?, Matrix::<W>::zeros(queue, 2 * columns + 2, columns + 1)?);
    let ((x, y), ready) = (data.view().split_at_col(columns - 1)?, Event::default());
    let summation = if Summation::plain_is_faster::<T>(queue) { Summation::Plain } else { Summation::Wide };
    let summed =
        Gram::<T, W>::with(queue, Batch { x, y, weights: y.block(..0, ..)? }, summation, &ready, |mut gram| {
            gram.sum(queue, frame.view(), always.view(), &mut totals, &ready)
        })?;
    let with_ones = concatenate![Axis(1), values.mapv(T::into_f64), Array2::ones((rows, 1))];
    let (found, expected) = (totals.to_ndarray(queue, &[&summed])?, with_ones.t().dot(&with_ones));
    Ok(found.slice(s![..;2, ..]).indexed_iter().all(|((i, j), total)| j > i || total.into_f64() == expected[(i, j)]))
}
