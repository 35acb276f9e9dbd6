//! The eigenpairs of the normal equations, which of them are signal, and the pseudo-inverse that those give.

use ndarray::ArrayView2;

use super::condition::largest_eigenvalues;
use super::equations::Equations;
use super::factor::Factor;
use super::null_space::{Directions, NullSpace, shortest_root};
use crate::array::{MatMut, MatRef, Matrix, Real};
use crate::blas::gemm;
use crate::error::Result;
use crate::kernels::Record;
use crate::kernels::shared::Measure;
use crate::kernels::spectral::Program;
use crate::lapack::eigenpairs;
use crate::runtime::{Event, Queue};

/// A direction that the first Gram matrix dropped is restored only if the data stands this many times its own rounding
/// above zero along it. With less, collinear data that was saved to 15 digits would look independent.
pub(super) const RESTORING_MARGIN: f64 = 128.0;

type Direction = Measure<f64>;

impl Direction {
    fn is_kept(&self) -> bool {
        self.divisor.is_finite()
    }

    /// The value, or the floor under it if that is higher.
    fn floored(&self) -> f64 {
        self.value.max(self.sum_noise + self.data_noise)
    }
}

/// What a fit knows of its rank beforehand.
#[derive(Clone, Copy)]
struct Prior {
    rows: usize,
    margin: f64,
}

/// Directions that A takes to orthogonal ones, in ascending order of value.
pub(super) struct Spectrum<W> {
    /// One in each column. They are complete.
    vectors: Matrix<W>,
    /// A `Measure` for each, and the same on the host.
    measures: Matrix<W>,
    directions: Vec<Direction>,
    /// Whether they are A's own eigenvectors, as a first Gram matrix's are.
    are_eigenvectors: bool,
    max_rank: usize,
    prior: Prior,
}

impl<W: Real> Spectrum<W> {
    /// The eigenpairs of A, from `rows` rows. A dropped one counts as real if it stands `margin` times the data's
    /// rounding above zero.
    pub fn new(queue: &Queue, equations: &Equations<'_, W>, rows: usize, margin: f64) -> Result<Self> {
        let (values, vectors, found) = eigenpairs(queue, equations.parts()?.0, &equations.formed)?;
        Self::measured(queue, equations, (values.view().as_col(), vectors, &found), Prior { rows, margin }, None)
    }

    /// Waits. If they are from a second Gram matrix, the rank of the `first` stands.
    fn measured(
        queue: &Queue,
        equations: &Equations<'_, W>,
        (values, vectors, ready): (MatRef<'_, W>, Matrix<W>, &Event),
        prior: Prior,
        first: Option<usize>,
    ) -> Result<Self> {
        let (features, max_rank) = (vectors.ncols(), equations.max_rank(prior.rows));
        let [margin, floor] = first.map_or([1.0, 0.0], |_| [prior.margin, Self::second_floor()]).map(W::from_f64);
        let mut measures = Matrix::workspace(queue, Measure::<W>::LEN, features, &[ready])?;
        let (least_rank, scalings) = (first.unwrap_or(0), &equations.scalings);
        let measured = Program::new(queue, &[])?
            .measure_directions(least_rank, max_rank, margin, floor, scalings, &values, &vectors, &mut measures)
            .run(queue, features, &[ready])?;
        let directions = Measure::in_columns(measures.to_ndarray(queue, &[&measured])?.mapv(W::into_f64).view());
        Ok(Self { vectors, measures, directions, are_eigenvectors: first.is_none(), max_rank, prior })
    }

    /// The noise floor of a second Gram matrix, which is near the identity: the usual margin, for the longest runs.
    pub fn second_floor() -> f64 {
        256.0 * W::epsilon().into_f64()
    }

    /// A finer spectrum, from the `second` Gram matrix of the data along the rows of `whitening`.
    pub fn refined(
        &self,
        queue: &Queue,
        equations: &Equations<'_, W>,
        whitening: MatRef<'_, W>,
        second: MatRef<'_, W>,
        ready: &Event,
    ) -> Result<Self> {
        let (values, whitened, found) = eigenpairs(queue, second, ready)?;
        let mut vectors = Matrix::workspace(queue, values.len(), values.len(), &[&found])?;
        let done = gemm(queue, W::ONE, whitening.t(), &whitened, W::ZERO, &mut vectors, &[&found])?;
        Self::measured(queue, equations, (values.view().as_col(), vectors, &done), self.prior, Some(self.rank()))
    }

    fn restoring_floor(&self, direction: &Direction) -> f64 {
        self.prior.margin.powi(2) * direction.data_noise
    }

    fn kept(&self) -> impl Iterator<Item = &Direction> {
        self.directions.iter().filter(|direction| direction.is_kept())
    }

    fn dropped(&self) -> impl Iterator<Item = &Direction> {
        self.directions.iter().filter(|direction| !direction.is_kept())
    }

    pub fn rows(&self) -> usize {
        self.prior.rows
    }

    pub fn rank(&self) -> usize {
        self.kept().count()
    }

    pub fn is_deficient(&self) -> bool {
        self.dropped().next().is_some()
    }

    /// Whether a direction was dropped for the sums' rounding that the data's own would have let stand.
    pub fn is_rank_in_doubt(&self) -> bool {
        self.rank() < self.max_rank.min(self.directions[0].varying as usize)
            && self.dropped().any(|it| it.sum_noise > self.restoring_floor(it) && it.data_noise > 0.0)
    }

    /// How many leading directions are weak, and a bound on the relative error of the rest. An error in a strong one
    /// reaches the weak ones only as its square, which stays under a second Gram matrix's floor.
    pub fn weak(&self) -> (usize, f64) {
        let error = |direction: &Direction| direction.sum_noise / direction.value;
        let is_weak = |it: &Direction| !it.is_kept() || error(it) > Self::second_floor().sqrt() / 4.0;
        let count = self.directions.iter().rposition(is_weak).map_or(0, |last| last + 1);
        (count, self.directions[count..].iter().map(error).sum())
    }

    /// Those directions, one in each column.
    pub fn weak_vectors(&self) -> Result<MatRef<'_, W>> {
        self.vectors.view().block(.., ..self.weak().0)
    }

    /// Whether the data's `squares` along the weak directions show any dropped one to be real.
    pub fn is_any_real(&self, squares: impl IntoIterator<Item = f64>) -> bool {
        let is_real = |it: &Direction, squares| it.data_noise > 0.0 && squares > self.restoring_floor(it);
        self.directions.iter().zip(squares).any(|(it, squares)| !it.is_kept() && is_real(it, squares))
    }

    /// Those squares, from the `weak` columns of a second Gram matrix. What a direction shares with the strong ones is
    /// only its own error.
    pub fn squares_in(&self, weak: ArrayView2<'_, f64>) -> Vec<f64> {
        let squares = |(j, direction): (usize, &Direction)| {
            let shared: f64 = weak.column(j).iter().skip(weak.ncols()).map(|product| product * product).sum();
            (weak[(j, j)] - shared) * direction.floored()
        };
        self.directions[..weak.ncols()].iter().enumerate().map(squares).collect()
    }

    /// The directions as rows, scaled so that the data along each has length 1 if it is above the floor, and less if
    /// not.
    pub fn whitening(&self, queue: &Queue) -> Result<(Matrix<W>, Event)> {
        let mut rows = Matrix::workspace(queue, self.directions.len(), self.directions.len(), &[])?;
        let divided = self.divide(queue, true, rows.view_mut())?;
        Ok((rows, divided))
    }

    fn divide(&self, queue: &Queue, whitens: bool, mut rows: MatMut<'_, W>) -> Result<Event> {
        let divide = Program::new(queue, &[])?.divide_directions(whitens, &self.vectors, &self.measures, &mut rows);
        divide.run(queue, self.directions.len(), &[])
    }

    /// The pseudo-inverse in the scaled units.
    fn scaled_factor(&self, queue: &Queue, equations: &Equations<'_, W>) -> Result<Factor<W>> {
        Factor::of_root(queue, equations, self.rank(), |root| self.divide(queue, false, root))
    }

    /// How far the sums' rounding may have turned the directions: its size over the smallest value kept.
    pub fn turn(&self) -> f64 {
        let noise = self.directions.iter().map(|direction| direction.sum_noise).fold(0.0, f64::max);
        noise / self.kept().map(|direction| direction.value).fold(f64::INFINITY, f64::min)
    }

    /// How far the null space may be off, which no correction mends.
    pub fn null_space_error(&self) -> f64 {
        // Only a second Gram matrix can tell how far from zero the data is along it, down to its own rounding.
        let measured = self.dropped().filter(|_| !self.are_eigenvectors);
        let remainder = measured.map(|it| it.value.max(W::epsilon().into_f64()) / it.squares).fold(0.0, f64::max);
        if self.is_deficient() { (self.turn() / 2.0).max((remainder / self.gap()).sqrt()) } else { 0.0 }
    }

    /// The smallest eigenvalue kept.
    fn gap(&self) -> f64 {
        self.kept().map(|direction| direction.value / direction.squares).fold(f64::INFINITY, f64::min)
    }

    /// A bound on the relative error of the inverse over the directions kept.
    pub fn inverse_error(&self) -> f64 {
        self.kept().map(|direction| direction.sum_noise / direction.value).sum()
    }

    /// κ₂ of the scaled features over the directions kept; NaN if there are none.
    pub fn condition(&self, queue: &Queue, equations: &Equations<'_, W>) -> Result<f64> {
        let squared = if self.are_eigenvectors {
            let values = || self.kept().map(|direction| direction.value);
            values().last().zip(values().next()).map_or(f64::NAN, |(largest, smallest)| largest / smallest)
        } else {
            let factor = self.scaled_factor(queue, equations)?;
            let (largest, found) = largest_eigenvalues(queue, equations.parts()?.0, factor.inverse()?, &factor.ready)?;
            largest.to_ndarray(queue, &[&found])?.product().into_f64()
        };
        Ok(squared.sqrt().clamp(1.0, f64::INFINITY))
    }

    /// How far an entry of a null vector may be from its true value. Errors in the data turn it by the root of their
    /// ratio to the smallest eigenvalue kept, averaged over the rows.
    pub fn null_vector_noise(&self) -> f64 {
        /// Past this, an entry is too large to be dismissed whatever the bound allows.
        const MOST: f64 = 1e-3;
        const DATA_MARGIN: f64 = 8.0;
        let noise = self.dropped().map(|direction| direction.data_noise / direction.squares).fold(0.0, f64::max);
        (self.turn() + DATA_MARGIN * (noise / self.gap() / self.prior.rows as f64).sqrt()).min(MOST)
    }

    /// The factor that gives minimum-norm solutions over the directions kept, and what is left undetermined.
    pub fn factor(&self, queue: &Queue, equations: &Equations<'_, W>) -> Result<(Factor<W>, NullSpace)> {
        let (nullity, mut null_space) = (self.dropped().count(), NullSpace::default());
        if nullity == 0 {
            return Ok((self.scaled_factor(queue, equations)?, null_space));
        }
        let tolerance = W::from_f64(self.null_vector_noise());
        let directions =
            Directions { vectors: self.vectors.view(), measures: self.measures.view(), nullity, tolerance };
        let factor = Factor::of_root(queue, equations, self.rank(), |root| {
            let written;
            (null_space, written) = shortest_root(queue, equations, directions, root)?;
            Ok(written)
        })?;
        Ok((factor, null_space))
    }
}
