//! A solution on the device, and the report on it that the host reads.

use ndarray::{Array2, ArrayView1, s};

use super::Rung;
use super::condition::largest_eigenvalues;
use super::equations::Equations;
use super::inverse::Inverse;
use super::model::{Record, TargetRecord};
use crate::array::{MatRef, Matrix, Real, Vector};
use crate::blas::gemm;
use crate::error::{Error, Result};
use crate::runtime::{Event, Queue, programs};

/// The rows at the foot of a report, as in cl_kernels/models/regression/report.cl.
const FIGURES: usize = 8;

pub(super) struct Solution<'a, W> {
    pub equations: &'a Equations<'a, W>,
    pub inverse: Inverse<W>,
    /// `[RᵀR | z]`.
    solved: Matrix<W>,
    /// The largest eigenvalues of A and of RᵀR.
    largest: Vector<W>,
    /// These two are described in columns.h.
    pub slopes: Matrix<W>,
    progress: Matrix<W>,
    pub ready: Event,
}

/// A solution's model so far, and what the ladder decides by.
pub(super) struct Report {
    pub record: Record,
    /// Whether the inverse exists, and no direction that it keeps is at its noise floor N: Σ N_j·(A⁻¹)_jj < 1. A
    /// threshold on the pivots alone cannot tell collinear features from merely correlated ones.
    pub is_sound: bool,
    /// The part of that sum that comes from rounding the sums. It bounds the inverse's relative error.
    pub inverse_error: f64,
    /// The relative errors to expect from one pass, in the coefficients and in the residual sum of squares.
    pub error: f64,
    pub squares_error: f64,
    /// The largest relative error of any column's sums.
    pub sum_error: f64,
}

impl<'a, W: Real> Solution<'a, W> {
    /// The one-pass solution. The host does not wait.
    pub fn new(queue: &Queue, equations: &'a Equations<'a, W>, inverse: Inverse<W>) -> Result<Self> {
        let (features, targets, deps) = (equations.features(), equations.targets(), &[&inverse.ready]);
        let matrix = |rows, cols| Matrix::<W>::workspace(queue, rows, cols, deps);
        let mut solved = matrix(features, features + targets)?;
        let (slopes, progress) = (matrix(2 * (features + 1), targets)?, matrix(2, targets)?);

        let whitened = inverse.whitened.view().block(.., ..features + targets)?;
        let multiplied = gemm(queue, W::ONE, inverse.root()?.t(), whitened, W::ZERO, &mut solved, deps)?;
        let (a, a_inverse) = (equations.parts()?.0, solved.view().block(.., ..features)?);
        let (largest, ready) = largest_eigenvalues(queue, a, a_inverse, &multiplied)?;

        let (sides, z) = (inverse.whitened.share(), solved.share());
        let mut solution = Self { equations, inverse, solved, largest, slopes, progress, ready };
        let of_targets = || features..features + targets;
        solution.step(queue, sides.view().block(.., of_targets())?, z.view().block(.., of_targets())?, None)?;
        Ok(solution)
    }

    /// Moves by `z`, the solution for right-hand sides that R takes to `whitened`. Only the first step has no
    /// `gradient`.
    pub fn step(
        &mut self,
        queue: &Queue,
        whitened: MatRef<'_, W>,
        z: MatRef<'_, W>,
        gradient: Option<MatRef<'_, W>>,
    ) -> Result<()> {
        let step =
            queue.kernel::<W>(programs::REGRESSION, "take_step")?.flag(gradient.is_none()).flag(self.equations.centred);
        let gradient = gradient.unwrap_or(z);
        let step = step.equations(self.equations).read(&whitened).read(&z).read(&gradient);
        self.ready = step.write(&mut self.slopes).write(&mut self.progress).run(queue, z.ncols(), &[&self.ready])?;
        Ok(())
    }

    /// Waits, and gives the size of the last step relative to the solution, for the worst target.
    pub fn last_step(&self, queue: &Queue) -> Result<f64> {
        Ok(worst(self.progress.to_ndarray(queue, &[&self.ready])?.mapv(W::into_f64).row(1)))
    }

    /// Waits for the figures, with one download. Fails if the data was bad or had no rows.
    pub fn report<T: Real>(&self, queue: &Queue) -> Result<Report> {
        let (equations, inverse, features, targets) =
            (self.equations, &self.inverse, self.equations.features(), self.equations.targets());
        let mut table = Matrix::<W>::workspace(queue, 2 * features + FIGURES, targets + 1, &[&self.ready])?;
        let (a_inverse, means) =
            (self.solved.view().block(.., ..features)?, inverse.whitened.view().col(features + targets)?);
        let report = queue
            .kernel::<W>(programs::REGRESSION, "report_fit")?
            .flag(equations.centred)
            .flag(size_of::<T>() == size_of::<f32>());
        let report = report
            .value(inverse.rank.map_or(-1, |rank| rank as i64))
            .equations(equations)
            .read(&a_inverse)
            .read(&means);
        let report = report.read(&self.largest).read(&inverse.info).read(&self.slopes).read(&self.progress);
        let reported = report.write(&mut table).run(queue, targets, &[&self.ready])?;
        let table: Array2<f64> = table.to_ndarray(queue, &[&reported])?.mapv(W::into_f64);

        let figures = |k: usize| -> [f64; FIGURES] { std::array::from_fn(|i| table[(2 * features + i, k)]) };
        let [varying, condition, sum_leak, data_leak, rows, residual_df, failure, _] = figures(targets);
        // f32 figures cannot count every row.
        let is_exact = failure == 0.0 && size_of::<W>() == size_of::<f64>();
        let rows = if is_exact { rows as usize } else { equations.moments.checked_rows(queue, features)? };
        if rows == 0 {
            return Err(Error::NoRows { at: queue.site() });
        }
        let narrow = |value: &f64| T::from_f64(*value).into_f64();
        let target = |k| {
            let [intercept, intercept_std_error, offset, unexplained, residual_sd, ..] = figures(k);
            TargetRecord {
                coefficients: table.slice(s![..features, k]).iter().map(narrow).collect(),
                std_errors: table.slice(s![features..2 * features, k]).to_vec(),
                intercept: narrow(&intercept),
                intercept_std_error,
                offset: narrow(&offset),
                unexplained,
                residual_sd,
            }
        };
        let rank = inverse.rank.unwrap_or(varying as usize);
        let record = Record {
            targets: (0..targets).map(target).collect(),
            centre: table.slice(s![..features, targets]).iter().map(narrow).collect(),
            has_intercept: equations.centred,
            rows,
            residual_df,
            solver: inverse.solver,
            rank,
            is_rank_in_doubt: false,
            dependencies: (0..features).filter(|j| table[(features + j, targets)] == 0.0).map(|j| vec![j]).collect(),
            // The power method comes up from below, and κ is never under 1. With no direction at all it stays NaN.
            condition: condition.clamp(1.0, f64::INFINITY),
            rung: Rung::OnePass,
            digits: 0.0,
            alpha: None,
            path: None,
            names: None,
        };
        Ok(Report {
            record,
            is_sound: failure == 0.0 && sum_leak + data_leak < 1.0 && rank <= equations.max_rank(rows),
            inverse_error: sum_leak,
            error: worst(table.slice(s![2 * features + 5, ..targets])),
            sum_error: worst(table.slice(s![2 * features + 7, ..targets])),
            squares_error: worst(table.slice(s![2 * features + 6, ..targets])),
        })
    }
}

/// The largest of some errors, counting NaN as infinite.
fn worst(errors: ArrayView1<'_, f64>) -> f64 {
    errors.fold(0.0, |worst, &error| if error.is_nan() { f64::INFINITY } else { error.max(worst) })
}
