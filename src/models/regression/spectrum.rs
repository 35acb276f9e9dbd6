//! The eigenpairs of the normal equations, which of them are signal, and the pseudo-inverse that those give.

use ndarray::ArrayView2;

use super::condition::largest_eigenvalues;
use super::equations::Equations;
use super::factor::Factor;
use super::null_space::{Directions, shortest_root};
use crate::array::{MatMut, MatRef, Matrix, Real, Vector};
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

/// A `Measure` on the host, with the verdict on it.
#[derive(Clone, Copy)]
struct Direction {
    value: f64,
    sum_noise: f64,
    data_noise: f64,
    squares: f64,
    is_kept: bool,
}

impl Direction {
    /// The value, or the floor under it if that is higher.
    fn floored(&self) -> f64 {
        self.value.max(self.sum_noise + self.data_noise)
    }
}

/// Directions that A takes to orthogonal ones, in ascending order of value.
pub(super) struct Spectrum<W> {
    /// One in each column. They are complete.
    vectors: Matrix<W>,
    directions: Vec<Direction>,
    /// Whether they are A's own eigenvectors, as a first Gram matrix's are.
    are_eigenvectors: bool,
    margin: f64,
    max_rank: usize,
    rows: usize,
}

impl<W: Real> Spectrum<W> {
    /// The eigenpairs of A, from `rows` rows. A dropped one counts as real if it stands `margin` times the data's
    /// rounding above zero.
    pub fn new(queue: &Queue, equations: &Equations<'_, W>, rows: usize, margin: f64) -> Result<Self> {
        let (vectors, directions) = decompose(queue, equations, equations.parts()?.0, None, &equations.formed)?;
        let max_rank = equations.max_rank(rows);
        let all = Self { vectors, directions, are_eigenvectors: true, margin, max_rank, rows };
        Ok(all.keeping(|_, direction| direction.value > direction.sum_noise + direction.data_noise))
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
        let (vectors, mut directions) = decompose(queue, equations, second, Some(whitening), ready)?;
        directions.iter_mut().for_each(|direction| direction.sum_noise = Self::second_floor());
        Ok(Self { vectors, directions, are_eigenvectors: false, ..*self }.keeping(|above, direction| {
            above < self.rank() || direction.value > direction.sum_noise + self.restoring_floor(direction)
        }))
    }

    /// Keeps what the rows allow of the directions that `is_signal` accepts, given how many lie above them.
    fn keeping(mut self, is_signal: impl Fn(usize, &Direction) -> bool) -> Self {
        for (above, direction) in self.directions.iter_mut().rev().enumerate() {
            direction.is_kept = above < self.max_rank && is_signal(above, direction);
        }
        self
    }

    fn restoring_floor(&self, direction: &Direction) -> f64 {
        self.margin.powi(2) * direction.data_noise
    }

    fn kept(&self) -> impl Iterator<Item = &Direction> {
        self.directions.iter().filter(|direction| direction.is_kept)
    }

    fn dropped(&self) -> impl Iterator<Item = &Direction> {
        self.directions.iter().filter(|direction| !direction.is_kept)
    }

    pub fn rank(&self) -> usize {
        self.kept().count()
    }

    pub fn is_deficient(&self) -> bool {
        self.dropped().next().is_some()
    }

    /// Whether a direction was dropped for the sums' rounding that the data's own would have let stand. `constants`
    /// features account for as many dropped directions.
    pub fn is_rank_in_doubt(&self, constants: usize) -> bool {
        self.rank() < self.max_rank.min(self.directions.len() - constants)
            && self.dropped().any(|it| it.sum_noise > self.restoring_floor(it) && it.data_noise > 0.0)
    }

    /// How many leading directions are weak, and a bound on the relative error of the rest. An error in a strong one
    /// reaches the weak ones only as its square, which stays under a second Gram matrix's floor.
    pub fn weak(&self) -> (usize, f64) {
        let error = |direction: &Direction| direction.sum_noise / direction.value;
        let is_weak = |it: &Direction| !it.is_kept || error(it) > Self::second_floor().sqrt() / 4.0;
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
        self.directions.iter().zip(squares).any(|(it, squares)| !it.is_kept && is_real(it, squares))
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
        let divided = self.divide(queue, &self.divisors(queue, Direction::floored)?, rows.view_mut())?;
        Ok((rows, divided))
    }

    /// The root of each direction's `squares`.
    fn divisors(&self, queue: &Queue, squares: impl Fn(&Direction) -> f64) -> Result<Vector<W>> {
        Vector::from_ndarray(
            queue,
            &self.directions.iter().map(|it| W::from_f64(squares(it).sqrt())).collect::<Vec<_>>(),
        )
    }

    /// Those that give a root of the pseudo-inverse. An infinite one clears a dropped direction's row.
    fn root_divisors(&self, queue: &Queue) -> Result<Vector<W>> {
        self.divisors(queue, |direction| if direction.is_kept { direction.value } else { f64::INFINITY })
    }

    fn divide(&self, queue: &Queue, divisors: &Vector<W>, mut rows: MatMut<'_, W>) -> Result<Event> {
        Program::new(queue, &[])?.divide_directions(&self.vectors, divisors, &mut rows).run(queue, divisors.len(), &[])
    }

    /// The pseudo-inverse in the scaled units.
    fn scaled_factor(&self, queue: &Queue, equations: &Equations<'_, W>) -> Result<Factor<W>> {
        Factor::of_root(queue, equations, self.rank(), |root| self.divide(queue, &self.root_divisors(queue)?, root))
    }

    /// How far the sums' rounding may have turned the directions: its size over the smallest value kept.
    pub fn turn(&self) -> f64 {
        let noise = self.directions.iter().map(|direction| direction.sum_noise).fold(0.0, f64::max);
        noise / self.kept().map(|direction| direction.value).fold(f64::INFINITY, f64::min)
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
        let gap = self.kept().map(|direction| direction.value / direction.squares).fold(f64::INFINITY, f64::min);
        let noise = self.dropped().map(|direction| direction.data_noise / direction.squares).fold(0.0, f64::max);
        (self.turn() + DATA_MARGIN * (noise / gap / self.rows as f64).sqrt()).min(MOST)
    }

    /// The factor that gives minimum-norm solutions over the directions kept, and the features that each dependency
    /// involves.
    pub fn factor(&self, queue: &Queue, equations: &Equations<'_, W>) -> Result<(Factor<W>, Vec<Vec<usize>>)> {
        let (nullity, mut dependencies) = (self.dropped().count(), Vec::new());
        if nullity == 0 {
            return Ok((self.scaled_factor(queue, equations)?, dependencies));
        }
        let (divisors, tolerance) = (self.root_divisors(queue)?, W::from_f64(self.null_vector_noise()));
        let directions = Directions { vectors: self.vectors.view(), divisors, nullity, tolerance };
        let factor = Factor::of_root(queue, equations, self.rank(), |root| {
            let written;
            (dependencies, written) = shortest_root(queue, equations, directions, root)?;
            Ok(written)
        })?;
        Ok((factor, dependencies))
    }
}

/// Waits for the eigenvectors of `gram`, taken back through the `whitening` that it was summed in, and their measures.
fn decompose<W: Real>(
    queue: &Queue,
    equations: &Equations<'_, W>,
    gram: MatRef<'_, W>,
    whitening: Option<MatRef<'_, W>>,
    ready: &Event,
) -> Result<(Matrix<W>, Vec<Direction>)> {
    let features = gram.nrows();
    let (values, mut vectors, mut done) = eigenpairs(queue, gram, ready)?;
    if let Some(whitening) = whitening {
        let mut unwhitened = Matrix::workspace(queue, features, features, &[&done])?;
        done = gemm(queue, W::ONE, whitening.t(), &vectors, W::ZERO, &mut unwhitened, &[&done])?;
        vectors = unwhitened;
    }
    let mut measures = Matrix::workspace(queue, Measure::<W>::LEN, features, &[&done])?;
    let measured = Program::new(queue, &[])?
        .measure_directions(&equations.scalings, &values, &vectors, &mut measures)
        .run(queue, features, &[&done])?;
    let measures = Measure::in_columns(measures.to_ndarray(queue, &[&measured])?.mapv(W::into_f64).view());
    let direction = |Measure { value, sum_noise, data_noise, squares }| Direction {
        value,
        sum_noise,
        data_noise,
        squares,
        is_kept: false,
    };
    Ok((vectors, measures.into_iter().map(direction).collect()))
}
