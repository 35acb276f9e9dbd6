//! The Gram matrix of the data as a spectrum whitens it. It is near the identity, so it shows what the first could not.

use super::equations::Equations;
use super::gradient::{Gradient, Precision};
use super::spectrum::Spectrum;
use super::whiten::gram_along;
use crate::array::{MatRef, Matrix, Real};
use crate::blas::gemm;
use crate::error::Result;
use crate::ops::fill;
use crate::runtime::{Event, Queue};
use crate::stats::Reader;

/// Whether a gradient pass for each of `count` directions costs less than whitening all of the `features`.
pub(super) fn are_few(count: usize, features: usize) -> bool {
    (1..=(features / 12).max(8)).contains(&count)
}

pub(super) struct SecondGram<W> {
    /// The directions, as rows.
    whitening: Matrix<W>,
    /// Its lower triangle.
    gram: Matrix<W>,
    /// How far it is from the truth where it was taken to be the identity.
    pub assumed_error: f64,
    ready: Event,
}

impl<W: Real> SecondGram<W> {
    /// Makes a pass. Unless `all` are to be measured, the first Gram matrix stands for the directions that it knows
    /// well.
    pub fn new<T: Real>(
        queue: &Queue,
        equations: &Equations<'_, W>,
        first: &Spectrum<W>,
        all: bool,
        data: &mut Reader<'_, T>,
    ) -> Result<Self> {
        let ((whitening, divided), (weak, assumed_error)) = (first.whitening(queue)?, first.weak());
        if all || !are_few(weak, equations.features()) {
            let (gram, ready) = gram_along(queue, equations, whitening.t(), W::ZERO, data, &divided)?;
            return Ok(Self { whitening, gram, assumed_error: 0.0, ready });
        }
        let (gram, ready) = leading_columns(queue, equations, whitening.view(), weak, data, &divided)?;
        Ok(Self { whitening, gram, assumed_error, ready })
    }

    /// Waits, and says whether any direction that the `first` spectrum dropped is real.
    pub fn restores_any(&self, queue: &Queue, first: &Spectrum<W>) -> Result<bool> {
        let columns = self.gram.view().block(.., ..first.weak().0)?.to_ndarray(queue, &[&self.ready])?;
        Ok(first.is_any_real(first.squares_in(columns.mapv(W::into_f64).view())))
    }

    pub fn spectrum(self, queue: &Queue, equations: &Equations<'_, W>, first: &Spectrum<W>) -> Result<Spectrum<W>> {
        first.refined(queue, equations, self.whitening.view(), self.gram.view(), &self.ready)
    }
}

/// The identity, but for its first `count` columns. Each is the `whitening` times A·v, and a gradient pass finds that
/// to full relative accuracy, however small. The directions ascend, so below the diagonal no product loses any.
fn leading_columns<T: Real, W: Real>(
    queue: &Queue,
    equations: &Equations<'_, W>,
    whitening: MatRef<'_, W>,
    count: usize,
    data: &mut Reader<'_, T>,
    ready: &Event,
) -> Result<(Matrix<W>, Event)> {
    let (features, directions) = (equations.features(), whitening.t().block(.., ..count)?);
    let pass = Gradient::along(queue, equations, (directions, W::ZERO), Precision::Doubled, ready)?;
    let (_, products, summed) = pass.sides(queue, equations, data)?;

    let mut gram = Matrix::workspace(queue, features, features, &[&summed])?;
    let cleared = fill(queue, &mut gram, W::ZERO, &[&summed])?;
    let identity = fill(queue, gram.view_mut().diagonal(), W::ONE, &[&cleared])?;
    let done = gemm(queue, -W::ONE, whitening, &products, W::ZERO, gram.view_mut().block(.., ..count)?, &[&identity])?;
    let done = equations.add_penalty(queue, whitening.t(), gram.view_mut().block(.., ..count)?, done)?;
    Ok((gram, done))
}
