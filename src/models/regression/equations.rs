//! The normal equations at unit scale.

use crate::array::{MatRef, Matrix, Real};
use crate::error::Result;
use crate::kernels::Record;
use crate::kernels::regression::Program;
use crate::kernels::shared::{Columns, Scaling};
use crate::runtime::{Event, Queue};
use crate::stats::State;

/// `A·z = B`, for the features and targets scaled to unit length.
pub(super) struct Equations<'a, W> {
    pub moments: &'a State<W>,
    pub centred: bool,
    pub alpha: f64,
    /// A `Scaling` for each feature and then each target.
    pub scalings: Matrix<W>,
    /// `[A | B | m]`, where m is the features' means.
    pub scaled: Matrix<W>,
    pub formed: Event,
}

impl<'a, W: Real> Equations<'a, W> {
    /// The equations for data of type `T` with the ridge penalty `alpha`.
    pub fn new<T: Real>(
        queue: &Queue,
        moments: &'a State<W>,
        features: usize,
        centred: bool,
        alpha: f64,
    ) -> Result<Self> {
        let (width, summed) = (moments.width(), &[&moments.ready]);
        let mut scaled = Matrix::workspace(queue, features, width + 1, summed)?;
        let mut scalings = Matrix::workspace(queue, Scaling::<W>::LEN, width, summed)?;
        let (epsilon, penalty) = (W::from_f64(T::epsilon().into_f64()), W::from_f64(alpha));
        let formed = Program::new(queue, &[])?
            .scale_equations(centred, epsilon, penalty, moments.view(), &mut scalings, &mut scaled)
            .run(queue, width + 1, summed)?;
        Ok(Self { moments, centred, alpha, scalings, scaled, formed })
    }

    pub fn features(&self) -> usize {
        self.scaled.nrows()
    }

    pub fn targets(&self) -> usize {
        self.moments.width() - self.features()
    }

    pub fn columns(&self) -> Columns<'_, W> {
        Columns { m: self.moments.view(), columns: self.scalings.view() }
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
