//! The quickest way to settle a rank that is in doubt.

use ndarray::s;

use super::equations::Equations;
use super::gradient::{Gradient, Pairs, Precision};
use super::second_gram::are_few;
use super::spectrum::Spectrum;
use crate::array::Real;
use crate::error::Result;
use crate::runtime::{Event, Queue};
use crate::stats::Reader;

/// One light pass that may show the data to vanish along every direction that a spectrum dropped. If it does not, only
/// a second Gram matrix can tell.
///
/// Any direction along which the data vanishes proves a dependency. Most involve a few features, so the directions are
/// tried without their noise, which spares reading the rest.
pub(super) struct DependencyCheck<W>(Pairs<W>);

impl<W: Real> DependencyCheck<W> {
    /// Starts the pass, unless there are too many directions.
    pub fn start<T: Real>(
        queue: &Queue,
        equations: &Equations<'_, W>,
        spectrum: &Spectrum<W>,
        data: &mut Reader<'_, T>,
    ) -> Result<Option<Self>> {
        let directions = spectrum.weak_vectors()?;
        if !are_few(directions.ncols(), equations.features()) {
            return Ok(None);
        }
        let noise = W::from_f64(spectrum.null_vector_noise());
        let pass = Gradient::along(queue, equations, (directions, noise), Precision::Loss, &Event::default())?;
        data.sum(queue, &pass).map(|sums| Some(Self(sums)))
    }

    /// Waits for its verdict.
    pub fn confirms(self, queue: &Queue, spectrum: &Spectrum<W>) -> Result<bool> {
        let Pairs { pairs, ready } = self.0;
        let squares = pairs.to_ndarray(queue, &[&ready])?.slice_move(s![pairs.nrows() - 2, ..]);
        Ok(!spectrum.is_any_real(squares.mapv(W::into_f64)))
    }
}
