//! The quickest way to settle a rank that is in doubt.

use ndarray::s;

use super::equations::Equations;
use super::gradient::{Gradient, Precision};
use super::second_gram::are_few;
use super::spectrum::Spectrum;
use crate::array::Real;
use crate::error::Result;
use crate::runtime::{Event, Queue};
use crate::stats::Reader;

/// Whether one light pass shows the data to vanish along every direction that `spectrum` dropped. If not, only a
/// second Gram matrix can tell.
///
/// Any direction along which the data vanishes proves a dependency. Most involve a few features, so the directions are
/// tried without their noise, which spares reading the rest.
pub(super) fn confirms<T: Real, W: Real>(
    queue: &Queue,
    equations: &Equations<'_, W>,
    spectrum: &Spectrum<W>,
    data: &mut Reader<'_, T>,
) -> Result<bool> {
    let directions = spectrum.weak_vectors()?;
    if !are_few(directions.ncols(), equations.features()) {
        return Ok(false);
    }
    let noise = W::from_f64(spectrum.null_vector_noise());
    let pass = Gradient::along(queue, equations, (directions, noise), Precision::Loss, &Event::default())?;
    let sums = data.sum(queue, &pass)?;
    let squares = sums.pairs.to_ndarray(queue, &[&sums.ready])?.slice_move(s![2 * (equations.features() + 1), ..]);
    Ok(!spectrum.is_any_real(squares.mapv(W::into_f64)))
}
