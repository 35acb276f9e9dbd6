//! The eigenpairs of the normal equations, which of them are signal, and the pseudo-inverse that those give.

use super::equations::Equations;
use super::inverse::Inverse;
use super::null_space;
use super::solution::{Report, Solution};
use crate::array::{MatRef, Matrix, Real, Scalar, Uplo, Vector};
use crate::blas::gemm;
use crate::error::Result;
use crate::lapack::syevd;
use crate::ops::{copy, divide_rows};
use crate::runtime::{Event, Queue, programs};

/// A direction that the first Gram matrix dropped is restored only if the data stands this many times its own rounding
/// above zero along it. With less, collinear data that was saved to 15 digits would look independent.
const RESTORING_MARGIN: f64 = 128.0;

/// What is known about one direction v of the scaled features.
#[derive(Clone, Copy)]
struct Direction {
    /// ‖X·v‖².
    value: f64,
    /// The floors under that, from rounding the sums and from rounding the data.
    sum_noise: f64,
    data_noise: f64,
    /// ‖v‖².
    squares: f64,
    is_kept: bool,
}

impl Direction {
    fn restoring_floor(&self) -> f64 {
        RESTORING_MARGIN.powi(2) * self.data_noise
    }
}

/// Directions that A takes to orthogonal ones, in ascending order of value.
pub(super) struct Spectrum<W> {
    /// One in each column. They are complete.
    vectors: Matrix<W>,
    directions: Vec<Direction>,
    max_rank: usize,
    rows: usize,
}

impl<W: Real> Spectrum<W> {
    /// The eigenpairs of A, from `rows` rows.
    pub fn new(queue: &Queue, equations: &Equations<'_, W>, rows: usize) -> Result<Self> {
        let (a, copied) = equations.parts()?.0.packed(queue, &[&equations.formed])?;
        let mut spectrum = Self::decompose(queue, equations, a, None, rows, &copied)?;
        spectrum.keep(|_, direction| direction.value > direction.sum_noise + direction.data_noise);
        Ok(spectrum)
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
        second: Matrix<W>,
        ready: &Event,
    ) -> Result<Self> {
        let mut finer = Self::decompose(queue, equations, second, Some(whitening), self.rows, ready)?;
        finer.directions.iter_mut().for_each(|direction| direction.sum_noise = Self::second_floor());
        finer.keep(|above, direction| {
            above < self.rank() || direction.value > direction.sum_noise + direction.restoring_floor()
        });
        Ok(finer)
    }

    fn decompose(
        queue: &Queue,
        equations: &Equations<'_, W>,
        mut gram: Matrix<W>,
        whitening: Option<MatRef<'_, W>>,
        rows: usize,
        ready: &Event,
    ) -> Result<Self> {
        let features = gram.nrows();
        let (mut values, mut info) =
            (Vector::workspace(queue, features, &[ready])?, Scalar::workspace(queue, &[ready])?);
        let mut done = syevd(queue, Uplo::Lower, &mut gram, &mut values, &mut info, &[ready])?;
        let mut vectors = gram;
        if let Some(whitening) = whitening {
            let mut unwhitened = Matrix::workspace(queue, features, features, &[&done])?;
            done = gemm(queue, W::ONE, whitening.t(), &vectors, W::ZERO, &mut unwhitened, &[&done])?;
            vectors = unwhitened;
        }
        let mut measures = Matrix::<W>::workspace(queue, features, 4, &[&done])?;
        let measure =
            queue.kernel::<W>(programs::SPECTRAL, "measure_directions")?.read(&equations.columns).read(&values);
        let measured = measure.read(&vectors).write(&mut measures).run(queue, features, &[&done])?;
        let measures = measures.to_ndarray(queue, &[&measured])?.mapv(W::into_f64);
        let directions = (measures.rows().into_iter())
            .map(|row| Direction {
                value: row[0],
                sum_noise: row[1],
                data_noise: row[2],
                squares: row[3],
                is_kept: false,
            })
            .collect();
        Ok(Self { vectors, directions, max_rank: equations.max_rank(rows), rows })
    }

    /// Keeps what the rows allow of the directions that `is_signal` accepts, given how many lie above them.
    fn keep(&mut self, is_signal: impl Fn(usize, &Direction) -> bool) {
        for (above, direction) in self.directions.iter_mut().rev().enumerate() {
            direction.is_kept = above < self.max_rank && is_signal(above, direction);
        }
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

    /// Whether a direction was dropped for the sums' rounding that the data's own would have let stand. `constants`
    /// features account for as many dropped directions.
    pub fn is_rank_in_doubt(&self, constants: usize) -> bool {
        self.rank() < self.max_rank.min(self.directions.len() - constants)
            && self
                .dropped()
                .any(|direction| direction.sum_noise > direction.restoring_floor() && direction.data_noise > 0.0)
    }

    /// Whether the data's `squares` along the dropped directions show any of them to be real.
    pub fn is_any_real(&self, squares: impl IntoIterator<Item = f64>) -> bool {
        self.dropped()
            .zip(squares)
            .any(|(direction, squares)| direction.data_noise > 0.0 && squares > direction.restoring_floor())
    }

    /// The dropped directions, one in each column.
    pub fn null_vectors(&self, queue: &Queue) -> Result<(Matrix<W>, Event)> {
        let indices: Vec<i64> =
            (0..self.directions.len()).filter(|&i| !self.directions[i].is_kept).map(|i| i as i64).collect();
        let (mut null, indices) = (
            Matrix::workspace(queue, self.vectors.nrows(), indices.len(), &[])?,
            Vector::from_ndarray(queue, &indices)?,
        );
        let gather = queue.kernel::<W>(programs::SPECTRAL, "gather_columns")?.read(&indices).read(&self.vectors);
        let gathered = gather.write(&mut null).run(queue, indices.len(), &[])?;
        Ok((null, gathered))
    }

    /// The directions as rows, scaled so that the data along each has length 1 if it is above the floor, and less if
    /// not.
    pub fn whitening(&self, queue: &Queue) -> Result<(Matrix<W>, Event)> {
        self.divided(queue, |direction| direction.value.max(direction.sum_noise + direction.data_noise))
    }

    /// The directions as rows, each divided by the root of its `squares`.
    fn divided(&self, queue: &Queue, squares: impl Fn(&Direction) -> f64) -> Result<(Matrix<W>, Event)> {
        let divisors: Vec<W> = self.directions.iter().map(|direction| W::from_f64(squares(direction).sqrt())).collect();
        let mut rows = Matrix::workspace(queue, divisors.len(), divisors.len(), &[])?;
        let copied = copy(queue, self.vectors.t(), &mut rows, &[])?;
        let divided = divide_rows(queue, Vector::from_ndarray(queue, &divisors)?, &mut rows, &[&copied])?;
        Ok((rows, divided))
    }

    /// How far the sums' rounding may have turned the directions: its size over the smallest value kept.
    pub fn turn(&self) -> f64 {
        let noise = self.directions.iter().map(|direction| direction.sum_noise).fold(0.0, f64::max);
        noise / self.kept().map(|direction| direction.value).fold(f64::INFINITY, f64::min)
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

    /// The minimum-norm solution over the directions kept, and its report.
    pub fn solve<'a, T: Real>(
        &self,
        queue: &Queue,
        equations: &'a Equations<'a, W>,
    ) -> Result<(Solution<'a, W>, Report)> {
        // An infinite divisor clears a dropped direction's row.
        let (mut root, divided) =
            self.divided(queue, |direction| if direction.is_kept { direction.value } else { f64::INFINITY })?;
        let solve = |root: &Matrix<W>, ready: &Event| {
            let solution =
                Solution::new(queue, equations, Inverse::of_root(queue, equations, root.view(), self.rank(), ready)?)?;
            solution.report::<T>(queue).map(|report| (solution, report))
        };
        let (solution, scaled) = solve(&root, &divided)?;
        if self.rank() == self.directions.len() {
            return Ok((solution, scaled));
        }
        drop(solution);

        // Every solution is a combination of the root's rows, so projecting those makes every solution the shortest.
        let (null, gathered) = self.null_vectors(queue)?;
        let tolerance = W::from_f64(self.null_vector_noise());
        let (dependencies, projected) =
            null_space::project_out(queue, equations, null.view(), tolerance, root.view_mut().t(), gathered)?;
        let (solution, mut report) = solve(&root, &projected)?;
        (report.record.condition, report.record.dependencies) = (scaled.record.condition, dependencies);
        report.inverse_error = scaled.inverse_error;
        Ok((solution, report))
    }
}
