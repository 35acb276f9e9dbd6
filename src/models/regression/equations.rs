//! The normal equations at unit scale.

use super::inverse::Inverse;
use crate::array::{MatRef, Matrix, Real};
use crate::error::Result;
use crate::runtime::{Event, Launch, Queue, programs};
use crate::stats::State;

/// `A·z = B`, for the features and targets scaled to unit length.
pub(super) struct Equations<'a, W> {
    pub moments: &'a State<W>,
    pub centred: bool,
    pub alpha: f64,
    /// The table of cl_kernels/models/regression/columns.h.
    pub columns: Matrix<W>,
    /// `[A | B | m]`, where m is the features' means.
    scaled: Matrix<W>,
    pub formed: Event,
}

impl<'a> Launch<'a> {
    /// Passes the moments and the table of columns.
    pub(super) fn equations<W: Real>(self, equations: &'a Equations<'_, W>) -> Self {
        self.moments(equations.moments).read(&equations.columns)
    }
}

impl<'a, W: Real> Equations<'a, W> {
    /// The equations for data of type `T` with the ridge penalty `alpha`, and their inverse by Cholesky, which may have
    /// failed.
    pub fn new<T: Real>(
        queue: &Queue,
        moments: &'a State<W>,
        features: usize,
        centred: bool,
        alpha: f64,
    ) -> Result<(Self, Inverse<W>)> {
        let (width, summed) = (moments.width(), &[&moments.ready]);
        let matrix = |cols| Matrix::<W>::workspace(queue, features, cols, summed);
        let (mut scaled, mut factor, mut sides) = (matrix(width + 1)?, matrix(features)?, matrix(width + 1)?);
        let mut columns = Matrix::workspace(queue, width, 6, summed)?;

        let scale = queue.kernel::<W>(programs::REGRESSION, "scale_equations")?.flag(centred);
        let scale = scale.value(W::from_f64(T::epsilon().into_f64())).value(W::from_f64(alpha)).moments(moments);
        let formed = scale.write(&mut columns).write(&mut scaled).write(&mut factor).write(&mut sides).run(
            queue,
            width + 1,
            summed,
        )?;
        let inverse = Inverse::by_cholesky(queue, factor, sides, &formed)?;
        Ok((Self { moments, centred, alpha, columns, scaled, formed }, inverse))
    }

    pub fn features(&self) -> usize {
        self.scaled.nrows()
    }

    pub fn targets(&self) -> usize {
        self.moments.width() - self.features()
    }

    /// A, and `[B | m]`.
    pub fn parts(&self) -> Result<(MatRef<'_, W>, MatRef<'_, W>)> {
        self.scaled.view().split_at_col(self.features())
    }

    /// The most independent directions that `rows` rows allow. A penalty lifts them all.
    pub fn max_rank(&self, rows: usize) -> usize {
        if self.alpha > 0.0 { self.features() } else { rows - usize::from(self.centred) }
    }
}
