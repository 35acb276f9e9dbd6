//! Applying a model to data.

use ndarray::{Array1, Array2};

use super::model::LinearModel;
use crate::array::{AsMatMut, AsMatRef, Matrix, Real, Vector};
use crate::blas::{Summation, axpy};
use crate::error::{Error, Result};
use crate::kernels::regression::Program;
use crate::models::affine::{Affine, check_columns};
use crate::runtime::{Event, Queue};
use crate::stats::{Batch, Data, Reader, Rows, State, in_wide};

impl<T: Real> LinearModel<T> {
    /// The predictions for `x`, a column for each target, once they have arrived. A row with NaN gets NaN.
    #[track_caller]
    pub fn predict(&self, queue: &Queue, x: impl Data<T>) -> Result<Array2<T>> {
        let queue = &queue.call("predict");
        self.on_device(queue)?.apply_to_host(queue, x)
    }

    /// As [`predict`](Self::predict), for the features of a batch. If the model has [absorbed](Batch::absorb) factors,
    /// the batch needs their codes, in the same order. A row of a level that was not in the fit gets NaN.
    #[track_caller]
    pub fn predict_batch(&self, queue: &Queue, batch: Batch<'_, T>) -> Result<Array2<T>> {
        let queue = &queue.call("predict_batch");
        let (given, wanted) = (batch.extras().factors, self.effects.as_ref().map_or(0, |it| it.factors().len()));
        if given != wanted || batch.extras().has_offset {
            let message =
                format!("the batch has {}, but the model has {wanted} absorbed factors", batch.extras().describe());
            return Err(queue.site().shape(message));
        }
        let Some(effects) = &self.effects else {
            return self.affine(queue)?.apply_to_batch(queue, &batch, Affine::as_it_is);
        };
        in_wide!(queue, W => {
            let effects = effects.negated::<W>(queue)?;
            self.affine(queue)?.apply_to_batch(queue, &batch, |rows, ready, take| effects.subtract(queue, rows, ready, take))
        })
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
        self.on_device(queue)?.apply_checked(queue, x.as_mat_ref(), out.as_mat_mut(), deps)
    }

    /// R² of the predictions for `x` against `y`, for each target: 1 − Σ(y − ŷ)² / Σ(y − ȳ)², with or without an
    /// intercept. NaN for a constant target.
    #[track_caller]
    pub fn score(&self, queue: &Queue, x: impl Data<T>, y: impl Data<T>) -> Result<Array1<f64>> {
        let (queue, batch) = (&queue.call("score"), Batch::new(&x, &y));
        let predictor = self.on_device(queue)?;
        self.check_features(queue, batch.widths().0)?;
        self.check_targets(queue, batch.widths().1)?;
        in_wide!(queue, W => self.score_in::<W>(queue, &predictor, Reader::of_batch(batch)))
    }

    fn score_in<W: Real>(&self, queue: &Queue, predictor: &Affine<T>, mut data: Reader<'_, T>) -> Result<Array1<f64>> {
        let (mut moments, targets, at) = (None, self.intercepts.len(), queue.site());
        data.pass(queue, usize::MAX, |first_row, rows, ready| {
            let mut residuals = Matrix::workspace(queue, rows.len(), targets, &[ready])?;
            let predicted = predictor.apply(queue, rows.x, residuals.view_mut(), ready)?;
            let subtracted = axpy(queue, -T::ONE, rows.y, &mut residuals, &[&predicted])?;
            let rows = Rows { x: residuals.view(), ..rows };
            State::<W>::accumulate(queue, &mut moments, rows, first_row, Summation::Compensated, &subtracted)
        })?;
        let moments = moments.ok_or(Error::NoRows { at })?;
        // The fault's column is one of the residuals', which would only mislead.
        moments.checked_rows(queue, targets).map_err(|error| match error {
            Error::NonFinite { .. } => Error::NonFinite { message: "X or y holds NaN or infinity".into(), at },
            other => other,
        })?;
        let mut scores = Vector::<W>::workspace(queue, targets, &[])?;
        let scored = Program::new(queue, &[])?.score(moments.view(), &mut scores).run_items(queue, targets, &[])?;
        Ok(scores.to_ndarray(queue, &[&scored])?.mapv(W::into_f64))
    }

    pub(super) fn check_features(&self, queue: &Queue, given: usize) -> Result<()> {
        check_columns(queue, ("X", given), (self.coefficients.nrows(), "features"))
    }

    pub(super) fn check_targets(&self, queue: &Queue, given: usize) -> Result<()> {
        check_columns(queue, ("y", given), (self.intercepts.len(), "targets"))
    }

    /// The map from features alone to predictions.
    pub(super) fn on_device(&self, queue: &Queue) -> Result<Affine<T>> {
        match self.effects {
            Some(_) => {
                Err(queue.site().invalid("the model has absorbed effects, so a prediction needs each row's levels too"))
            }
            None => self.affine(queue),
        }
    }

    fn affine(&self, queue: &Queue) -> Result<Affine<T>> {
        let offsets: Array1<f64> = self.inference.targets.iter().map(|target| target.offset).collect();
        Affine::new(
            queue,
            "features",
            &self.inference.centre,
            self.coefficients.mapv(T::into_f64).view(),
            offsets.view(),
        )
    }
}
