//! The Gram matrix that an untested GPU must get right.

use ndarray::{Array2, ArrayView2, Axis, concatenate, s};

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

/// Several tiles and groups, each with a ragged edge.
fn is_right<T: Real, W: Real>(queue: &Queue) -> Result<bool> {
    sums_rightly::<T, W>(queue, signs(2053, 76, 4).view(), false)
}

/// Of `values` that are ±1, whose sums are exact. Any weights are 1, 4 and 0 in turn.
fn sums_rightly<T: Real, W: Real>(queue: &Queue, values: ArrayView2<'_, T>, is_weighted: bool) -> Result<bool> {
    let (rows, columns) = values.dim();
    let weights = Array2::from_shape_fn((rows, 1), |(i, _)| if is_weighted { [1.0, 4.0, 0.0][i % 3] } else { 1.0 });
    let frame = Array2::from_shape_fn((columns, 2), |(_, j)| if j == 0 { W::ONE } else { W::ZERO });
    let (data, frame) = (Matrix::from_ndarray(queue, values)?, Matrix::from_ndarray(queue, &frame)?);
    let (always, mut totals) = (Matrix::<i32>::empty(queue)?, Matrix::<W>::zeros(queue, 2 * columns + 2, columns + 1)?);
    let given =
        Matrix::from_ndarray(queue, &weights.slice(s![..if is_weighted { rows } else { 0 }, ..]).mapv(T::from_f64))?;
    let ((x, y), ready) = (data.view().split_at_col(columns - 1)?, Event::default());
    let summation = if Summation::plain_is_faster::<T>(queue) { Summation::Plain } else { Summation::Wide };
    let summed = Gram::<T, W>::with(queue, Batch { x, y, weights: given.view() }, summation, &ready, |mut gram| {
        gram.sum(queue, frame.view(), always.view(), &mut totals, &ready)
    })?;
    let with_ones = concatenate![Axis(1), values.mapv(T::into_f64), Array2::ones((rows, 1))];
    let (found, expected) = (totals.to_ndarray(queue, &[&summed])?, with_ones.t().dot(&(&with_ones * &weights)));
    Ok(found.slice(s![..;2, ..]).indexed_iter().all(|((i, j), total)| j > i || total.into_f64() == expected[(i, j)]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stats::in_wide;
    use crate::{Context, Device, Variant};

    /// The suite's data is mostly small enough to get the padded programs instead.
    #[test]
    fn the_programs_for_large_data_are_exact_at_every_kind_of_width() {
        for variant in Device::preferred().unwrap().variants().into_iter().filter(|&it| it != Variant::Cpu) {
            let queue = &Context::builder().variant(variant).build().unwrap().queue();
            for (case, columns) in [6, 29, 48, 72, 100, 132, 168, 200, 230, 257, 333, 500].into_iter().enumerate() {
                let is_right = in_wide!(queue, W => match case % 3 {
                    0 => sums_rightly::<W, W>(queue, signs(301, columns, 1).view(), case % 2 > 0),
                    1 => sums_rightly::<f32, W>(queue, signs(301, columns, 2).view(), case % 2 > 0),
                    _ => sums_rightly::<W, W>(queue, signs(columns, 301, 3).t(), case % 2 > 0),
                });
                assert!(is_right.unwrap(), "{variant}, {columns} columns");
            }
        }
    }
}
