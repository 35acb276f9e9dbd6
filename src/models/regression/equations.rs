//! The normal equations at unit scale.

use ndarray::{Axis, aview1};

use super::report::Wanted;
use crate::array::{MatMut, MatRef, Matrix, Real};
use crate::blas::gemm;
use crate::error::Result;
use crate::kernels::Record;
use crate::kernels::regression::Program;
use crate::kernels::shared::{Columns, Forming, Placing, Scaling};
use crate::models::placing::{Scale, upload};
use crate::ops::multiply_rows;
use crate::runtime::{Event, Queue};
use crate::stats::State;

/// `A·z = B`, for the features and targets scaled to unit length.
pub(crate) struct Equations<'a, W> {
    pub moments: &'a State<W>,
    pub centred: bool,
    pub alpha: f64,
    /// The spacing of the coarsest type that the features have had.
    pub epsilon: f64,
    noise: &'a [f64],
    pub wanted: Wanted,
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
        Self::beside::<T>(queue, moments, features, (centred, alpha), (None, &[]))
    }

    /// The same, for columns that keep `noise` of that norm from before their effects were taken out.
    pub fn with_noise<T: Real>(
        queue: &Queue,
        moments: &'a State<W>,
        features: usize,
        terms: (bool, f64),
        noise: &'a [f64],
    ) -> Result<Self> {
        Self::beside::<T>(queue, moments, features, terms, (None, noise))
    }

    /// The same equations, with no feature noisier than it is in those from `even` weights.
    pub fn trusting<T: Real>(&self, queue: &Queue, even: &Equations<'_, W>) -> Result<Self> {
        let (terms, beside) = ((self.centred, self.alpha), (Some(even), self.noise));
        Ok(Self { wanted: self.wanted, ..Self::beside::<T>(queue, self.moments, self.features(), terms, beside)? })
    }

    fn beside<T: Real>(
        queue: &Queue,
        moments: &'a State<W>,
        features: usize,
        (centred, alpha): (bool, f64),
        (even, noise): (Option<&Equations<'_, W>>, &'a [f64]),
    ) -> Result<Self> {
        let (width, summed) = (moments.width(), &[&moments.ready, even.map_or(&moments.ready, |even| &even.formed)]);
        let mut scaled = Matrix::workspace(queue, features, width + 1, summed)?;
        let mut scalings = Matrix::workspace(queue, Scaling::<W>::LEN, width, summed)?;
        let [epsilon, of_targets] =
            [moments.conversions.features, moments.conversions.targets].map(|it| it.epsilon::<T>());
        let [feature_epsilon, target_epsilon, penalty] = [epsilon, of_targets, alpha].map(W::from_f64);
        if !penalty.is_finite() {
            return Err(queue.site().unsupported(format!("a ridge alpha of {alpha:e} needs a device with fp64")));
        }
        let forming = Forming { feature_epsilon, target_epsilon, alpha: penalty };
        let even = even.map_or(moments.view().columns.without_columns(), |even| even.scalings.view());
        let left = (!noise.is_empty()).then(|| upload(queue, aview1(noise).insert_axis(Axis(1)))).transpose()?;
        let left = left.as_ref().map_or(even.nothing(), Matrix::view);
        let formed = Program::new(queue, &[])?
            .scale_equations(centred, forming, moments.view(), &even, &left, &mut scalings, &mut scaled)
            .run(queue, width + 1, summed)?;
        let wanted = Wanted { is_narrow: size_of::<T>() == size_of::<f32>(), absorbed: 0, keeps_root: false };
        Ok(Self { moments, centred, alpha, epsilon, noise, wanted, scalings, scaled, formed })
    }

    /// Adds the penalty's part to the leading columns of a `gram` matrix of the data along `directions`.
    pub fn add_penalty(
        &self,
        queue: &Queue,
        directions: MatRef<'_, W>,
        gram: MatMut<'_, W>,
        ready: Event,
    ) -> Result<Event> {
        if self.alpha == 0.0 {
            return Ok(ready);
        }
        let place = std::mem::offset_of!(Scaling<W>, penalty) / size_of::<W>();
        let penalties = self.scalings.view().block(.., ..self.features())?.row(place)?;
        let (mut penalised, copied) = directions.block(.., ..gram.ncols())?.packed(queue, &[&ready])?;
        let multiplied = multiply_rows(queue, penalties, &mut penalised, &[&copied])?;
        gemm(queue, W::ONE, directions.t(), &penalised, W::ONE, gram, &[&multiplied])
    }

    /// Waits, and gives each column's standard units and the whole weight.
    pub fn scales(&self, queue: &Queue) -> Result<(Vec<Scale>, f64)> {
        let mut placings = Matrix::workspace(queue, Placing::<W>::LEN, self.moments.width() + 1, &[&self.formed])?;
        let placed = Program::new(queue, &[])?.place_columns(self.centred, self.columns(), &mut placings).run(
            queue,
            1,
            &[&self.formed],
        )?;
        let placings = Placing::in_columns(placings.to_ndarray(queue, &[&placed])?.view());
        let mut scales: Vec<_> = placings.into_iter().map(Scale::from).collect();
        let weight = scales.pop().map_or(0.0, |last| last.gain);
        Ok((scales, weight))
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
