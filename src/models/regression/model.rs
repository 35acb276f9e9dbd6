//! A fitted linear model.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, s};

use super::equations::kernel;
use super::{Solver, check_shapes};
use crate::array::{AsMatMut, AsMatRef, Matrix, Real, Tiles, Vector};
use crate::blas::axpy;
use crate::error::{CallSite, Error, Result};
use crate::runtime::{Event, Queue, programs};
use crate::stats::{Data, Moments, Runs, Table, for_each_batch};

/// The result of a [`LinearRegression`](super::LinearRegression). It lives on the host, so any queue can apply it.
///
/// ```
/// use clflow::{LinearRegression, Queue, ndarray::array};
///
/// let queue = Queue::new()?;
/// let (x, y) = (array![1.0_f32, 2.0, 3.0], array![3.0, 5.0, 7.0]);
/// let model = LinearRegression::new().fit(&queue, &x, &y)?;
/// assert!((model.predict(&queue, &array![10.0])?[(0, 0)] - 21.0).abs() < 1e-4);
/// assert!(model.score(&queue, &x, &y)?[0] > 0.9999);
/// # Ok::<(), clflow::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct LinearModel<T> {
    pub(super) coefficients: Array2<T>,
    pub(super) intercepts: Array1<T>,
    /// A point near the features' means, and the predictions there. Predicting from it keeps digits that the intercept loses.
    pub(super) centre: Array1<T>,
    pub(super) offsets: Array1<T>,
    pub(super) r_squared: Array1<f64>,
    pub(super) solver: Solver,
    pub(super) rank: usize,
    pub(super) condition: f64,
}

impl<T: Real> LinearModel<T> {
    /// A row for each feature and a column for each target.
    pub fn coefficients(&self) -> ArrayView2<'_, T> {
        self.coefficients.view()
    }

    /// One for each target; zeros if none was fitted.
    pub fn intercepts(&self) -> ArrayView1<'_, T> {
        self.intercepts.view()
    }

    /// R² on the training data, for each target; NaN for a constant one. Without an intercept it is the uncentred R², as in R.
    pub fn r_squared(&self) -> ArrayView1<'_, f64> {
        self.r_squared.view()
    }

    /// The solver that ran: [`Solver::Cholesky`] or [`Solver::Spectral`].
    pub fn solver(&self) -> Solver {
        self.solver
    }

    /// The number of independent features, not counting the intercept.
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// An estimate, from below, of κ₂ of the features over the directions kept, after centring them (with an intercept) and
    /// scaling them to unit length. NaN if the rank is 0.
    pub fn condition(&self) -> f64 {
        self.condition
    }

    /// The predictions for `x`, a column for each target, once they have arrived. A row with NaN gets NaN.
    #[track_caller]
    pub fn predict(&self, queue: &Queue, x: impl Data<T>) -> Result<Array2<T>> {
        let (queue, x) = (&queue.call("predict"), x.table());
        self.check_features(x.shape().1, queue.site())?;
        let mut predictions = Array2::zeros((x.shape().0, self.intercepts.len()));
        for_each_batch(queue, x, x.none_beside()?, |first, x, _| {
            let mut batch = Matrix::workspace(queue, x.nrows(), self.intercepts.len(), &[])?;
            let predicted = self.predict_into(queue, x, &mut batch, &[])?;
            predictions.slice_mut(s![first..first + x.nrows(), ..]).assign(&batch.to_ndarray(queue, &[&predicted])?);
            Ok(predicted)
        })?;
        Ok(predictions)
    }

    /// As [`predict`](Self::predict), from device to device and without waiting.
    #[track_caller]
    pub fn predict_into(
        &self,
        queue: &Queue,
        x: impl AsMatRef<T>,
        mut out: impl AsMatMut<T>,
        deps: &[&Event],
    ) -> Result<Event> {
        let queue = &queue.call("predict_into");
        let (x, mut out, targets) = (x.as_mat_ref(), out.as_mat_mut(), self.intercepts.len());
        self.check_features(x.ncols(), queue.site())?;
        if out.shape() != (x.nrows(), targets) {
            let message = format!(
                "the output is {} but must be {}×{targets}, for X's rows and the targets",
                out.layout(),
                x.nrows()
            );
            return Err(queue.site().shape(message));
        }
        let ready = queue.admit(&[x.access()], &[out.access()], deps)?;
        let (centre, offsets) =
            (Vector::from_ndarray(queue, &self.centre)?, Vector::from_ndarray(queue, &self.offsets)?);
        let coefficients = Matrix::from_ndarray(queue, &self.coefficients)?;
        let (tiles, count) = Tiles::one_each(out.shape(), queue.group_size());
        let predict =
            queue.kernel::<T>(programs::PREDICT, "predict")?.bytes(tiles).read(&x).read(&centre).read(&coefficients);
        predict.read(&offsets).write(&mut out).run(queue, count, &[&ready])
    }

    /// R² of the predictions for `x` against `y`, for each target: 1 − Σ(y − ŷ)² / Σ(y − ȳ)², with or without an intercept.
    /// NaN for a constant target.
    #[track_caller]
    pub fn score(&self, queue: &Queue, x: impl Data<T>, y: impl Data<T>) -> Result<Array1<f64>> {
        let (queue, x, y) = (&queue.call("score"), x.table(), y.table());
        check_shapes(x.shape(), y.shape(), queue.site())?;
        if y.shape().1 != self.intercepts.len() {
            let message = format!("y has {} columns but the model has {} targets", y.shape().1, self.intercepts.len());
            return Err(queue.site().shape(message));
        }
        if queue.profile().fp64 { self.score_in::<f64>(queue, x, y) } else { self.score_in::<f32>(queue, x, y) }
    }

    fn score_in<W: Real>(&self, queue: &Queue, x: Table<'_, T>, y: Table<'_, T>) -> Result<Array1<f64>> {
        let (mut moments, targets, at) = (None, self.intercepts.len(), queue.site());
        for_each_batch(queue, x, y, |first_row, x, y| {
            let mut residuals = Matrix::workspace(queue, x.nrows(), targets, &[])?;
            let predicted = self.predict_into(queue, x, &mut residuals, &[])?;
            let subtracted = axpy(queue, -T::ONE, y, &mut residuals, &[&predicted])?;
            let merged = Moments::<W>::accumulate(
                queue,
                moments.take(),
                (residuals.view(), y),
                first_row,
                Runs::Wide,
                &[&subtracted],
            )?;
            Ok(moments.insert(merged).ready.clone())
        })?;
        let moments = moments.ok_or(Error::NoRows { at })?;
        if let Some((row, _)) = moments.fault(queue)? {
            return Err(Error::NonFinite {
                message: format!("X or y holds NaN or infinity at row {row}, counted from 0"),
                at,
            });
        }
        let mut scores = Vector::<W>::workspace(queue, targets, &[])?;
        let scored =
            kernel::<W>(queue, "score")?.moments(&moments).write(&mut scores).run_items(queue, targets, &[])?;
        Ok(scores.to_ndarray(queue, &[&scored])?.mapv(W::into_f64))
    }

    fn check_features(&self, given: usize, site: CallSite) -> Result<()> {
        match self.coefficients.nrows() {
            features if features == given => Ok(()),
            features => Err(site.shape(format!("X has {given} columns but the model has {features} features"))),
        }
    }

    /// Fails if the solution is too large for `T`.
    pub(super) fn checked(self, at: CallSite) -> Result<Self> {
        if self.coefficients.iter().chain(&self.intercepts).all(|value| value.is_finite()) {
            return Ok(self);
        }
        let message =
            format!("a coefficient is too large for {}; rescale the features or targets", std::any::type_name::<T>());
        Err(Error::NonFinite { message, at })
    }
}
