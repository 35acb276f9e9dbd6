//! Least squares: one pass over the data, then Cholesky or, if the features are collinear, a spectral solve.

mod equations;
mod model;
mod null_space;
mod spectral;

use std::fmt;

use equations::Equations;
pub use model::LinearModel;

use crate::array::Real;
use crate::error::{CallSite, Error, Result};
use crate::runtime::{Event, Queue, Variant};
use crate::stats::{Data, Moments, Runs, Table, for_each_batch};

/// How the normal equations are solved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Solver {
    /// Cholesky, and the spectral solve if the features prove collinear. A fitted model never reports this.
    #[default]
    Auto,
    /// Cholesky alone. Collinear features are [`Error::Collinear`]; constant ones are still allowed.
    Cholesky,
    /// An eigendecomposition, which drops directions at the noise floor and gives the minimum-norm solution.
    Spectral,
}

impl fmt::Display for Solver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Auto => "auto",
            Self::Cholesky => "cholesky",
            Self::Spectral => "spectral",
        })
    }
}

/// Options for a least-squares fit of one or more targets.
///
/// If the features are collinear, the fit is the one whose coefficients have the least norm; the intercept is not part of
/// that norm. A constant feature gets a coefficient of zero.
///
/// ```
/// use clflow::{LinearRegression, Queue, ndarray::array};
///
/// let queue = Queue::new()?;
/// let x = array![[1.0_f32, 1.0], [2.0, 2.0], [3.0, 3.0]];
/// let model = LinearRegression::new().fit(&queue, &x, &array![3.0, 5.0, 7.0])?;
/// assert_eq!(model.rank(), 1);
/// assert!(model.coefficients().iter().all(|w| (w - 1.0).abs() < 1e-5));
/// # Ok::<(), clflow::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct LinearRegression {
    intercept: bool,
    solver: Solver,
}

impl Default for LinearRegression {
    fn default() -> Self {
        Self { intercept: true, solver: Solver::Auto }
    }
}

impl LinearRegression {
    /// Below this many products in the Gram matrix, the time that f32 runs save is not worth their error.
    const NATIVE_RUNS_MIN_WORK: f64 = 1e8;
    /// f32 runs leave the sums about 10⁻⁷ off at worst, so up to this κ² the coefficients are within about 10⁻⁶.
    const NATIVE_RUNS_MAX_CONDITION: f64 = 3.0;

    /// With an intercept, and [`Solver::Auto`].
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether to fit an intercept.
    pub fn intercept(self, intercept: bool) -> Self {
        Self { intercept, ..self }
    }

    /// Forces a solver.
    pub fn solver(self, solver: Solver) -> Self {
        Self { solver, ..self }
    }

    /// Fits the columns of `y` on those of `x`, and waits for the result. Neither is changed, and host data never has to
    /// fit on the device whole.
    #[track_caller]
    pub fn fit<T: Real>(&self, queue: &Queue, x: impl Data<T>, y: impl Data<T>) -> Result<LinearModel<T>> {
        self.fit_after(queue, x, y, &[])
    }

    /// As [`fit`](Self::fit), for device data that `deps` are still writing.
    #[track_caller]
    pub fn fit_after<T: Real>(
        &self,
        queue: &Queue,
        x: impl Data<T>,
        y: impl Data<T>,
        deps: &[&Event],
    ) -> Result<LinearModel<T>> {
        let queue = &queue.call("fit");
        let (x, y) = (x.table(), y.table());
        check_shapes(x.shape(), y.shape(), queue.site())?;
        queue.require::<T>()?;
        if !queue.profile().fp64 {
            return self.fit_in::<T, f32>(queue, x, y, deps);
        }
        let (rows, features) = x.shape();
        let f32_is_faster = size_of::<T>() < size_of::<f64>() && queue.variant() != Variant::NvidiaMma;
        if f32_is_faster
            && self.solver != Solver::Spectral
            && rows as f64 * (features as f64).powi(2) >= Self::NATIVE_RUNS_MIN_WORK
        {
            let moments = read::<T, f64>(queue, x, y, Runs::Native, deps)?;
            let (_, attempt) = Equations::try_cholesky(queue, &moments, features, self.intercept)?;
            if let Some(model) = attempt.filter(|model| model.condition() <= Self::NATIVE_RUNS_MAX_CONDITION) {
                return model.checked(queue.site());
            }
        }
        self.fit_in::<T, f64>(queue, x, y, deps)
    }

    /// Sums and solves in the wide type `W`.
    fn fit_in<T: Real, W: Real>(
        &self,
        queue: &Queue,
        x: Table<'_, T>,
        y: Table<'_, T>,
        deps: &[&Event],
    ) -> Result<LinearModel<T>> {
        let moments = read::<T, W>(queue, x, y, Runs::Wide, deps)?;
        let model = match (self.solver, Equations::try_cholesky(queue, &moments, x.shape().1, self.intercept)?) {
            (Solver::Auto | Solver::Cholesky, (_, Some(model))) => model,
            (Solver::Cholesky, (_, None)) => return Err(Error::Collinear { at: queue.site() }),
            (_, (equations, _)) => spectral::solve(queue, &equations, x.shape().0)?,
        };
        model.checked(queue.site())
    }
}

fn check_shapes((rows, features): (usize, usize), (y_rows, targets): (usize, usize), at: CallSite) -> Result<()> {
    if rows != y_rows {
        Err(at.shape(format!("X has {rows} rows but y has {y_rows}; they must be equal")))
    } else if rows == 0 {
        Err(Error::NoRows { at })
    } else if features == 0 || targets == 0 {
        Err(at.shape(format!("X has {features} columns and y has {targets}; each needs at least one")))
    } else {
        Ok(())
    }
}

/// The one pass over the data.
fn read<T: Real, W: Real>(
    queue: &Queue,
    x: Table<'_, T>,
    y: Table<'_, T>,
    runs: Runs,
    deps: &[&Event],
) -> Result<Moments<W>> {
    let mut moments = None;
    for_each_batch(queue, x, y, |first_row, x, y| {
        let merged = Moments::accumulate(queue, moments.take(), (x, y), first_row, runs, deps)?;
        Ok(moments.insert(merged).ready.clone())
    })?;
    moments.ok_or(Error::NoRows { at: queue.site() })
}

/// The error for a NaN or infinity at `(row, column)` of `[X | y]`.
fn non_finite((row, column): (usize, usize), features: usize, at: CallSite) -> Error {
    let (array, column) = if column < features { ("X", column) } else { ("y", column - features) };
    let message = format!(
        "{array} holds NaN or infinity at row {row}, column {column}, counted from 0; drop or fill such values"
    );
    Error::NonFinite { message, at }
}
