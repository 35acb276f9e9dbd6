//! Figures for each row: intervals around its prediction, and its influence on the fit.

use ndarray::{Array2, Array3, ArrayView1, ArrayView2, Axis, s};

use super::inference::Design;
use super::model::LinearModel;
use super::residuals::Residuals;
use crate::array::{MatMut, Matrix, Real, host_array};
use crate::error::Result;
use crate::kernels::inference::Program;
use crate::models::inference::{Coordinates, Scores, product, t_quantile};
use crate::models::placing::{download, upload};
use crate::runtime::{Event, Queue};
use crate::stats::{Batch, Rows, in_wide, rows_in_hand};

/// What an interval around a prediction is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Interval {
    /// The mean of the target at those features.
    Confidence,
    /// A new value of it, at the row's weight, or else at a weight of 1.
    Prediction,
}

/// How much each row moves a fit, from [`LinearModel::influence`]. A row of leverage 1 has NaN for the other two.
#[derive(Clone, Debug)]
pub struct Influence(Array3<f64>);

impl Influence {
    /// The diagonal of the hat matrix.
    pub fn leverage(&self) -> ArrayView1<'_, f64> {
        self.0.slice(s![.., 0, 0])
    }

    /// Each residual over its standard deviation as the other rows give it, with a column for each target.
    pub fn studentised_residuals(&self) -> ArrayView2<'_, f64> {
        self.0.index_axis(Axis(2), 1)
    }

    /// With a column for each target.
    pub fn cooks_distance(&self) -> ArrayView2<'_, f64> {
        self.0.index_axis(Axis(2), 2)
    }
}

impl<T: Real> LinearModel<T> {
    /// The intervals at `level`, such as 0.95, around the predictions for a batch, whose targets are not read. They are
    /// by row, target and end, and follow the model's [covariance](Self::covariance).
    ///
    /// ```
    /// use clflow::{Batch, Interval, LinearRegression, Queue};
    ///
    /// let queue = Queue::new()?;
    /// let model = LinearRegression::new().fit(&queue, [1.0_f32, 2.0, 3.0, 4.0], [3.1, 4.9, 6.9, 9.1])?;
    /// let ends = model.predict_interval(&queue, Batch::unlabelled(&[5.0]), Interval::Prediction, 0.95)?;
    /// assert!(ends[(0, 0, 0)] < 11.0 && 11.0 < ends[(0, 0, 1)]);
    /// # Ok::<(), clflow::Error>(())
    /// ```
    #[track_caller]
    pub fn predict_interval(
        &self,
        queue: &Queue,
        batch: Batch<'_, T>,
        kind: Interval,
        level: f64,
    ) -> Result<Array3<f64>> {
        let queue = &queue.call("predict_interval");
        let (design, reach) = (self.design_for_rows(queue, &batch)?, t_quantile(level, self.test_df(), queue.site())?);
        in_wide!(queue, W => self.intervals_in::<W>(queue, design, &batch, kind, reach))
    }

    fn intervals_in<W: Real>(
        &self,
        queue: &Queue,
        design: &Design,
        batch: &Batch<'_, T>,
        kind: Interval,
        reach: f64,
    ) -> Result<Array3<f64>> {
        let (coordinates, predictor) = (Coordinates::<W>::new(queue, &design.basis)?, self.on_device(queue)?);
        let spreads = self.inference.sandwiched.iter().map(|it| upload::<W>(queue, it.robust.spread.entries()));
        let (spreads, program) = (spreads.collect::<Result<Vec<_>>>()?, Program::<W, T>::new(queue, &[])?);
        self.by_rows(queue, batch, 2, |rows, ends, ready| {
            let mut predictions = Matrix::workspace(queue, rows.len(), self.intercepts.len(), &[ready])?;
            let predicted = predictor.apply(queue, rows.x, predictions.view_mut(), ready)?;
            let (placed, ready) = coordinates.place(queue, Rows { weights: None, ..rows }, &predicted)?;
            let (whitened, ready) = product(queue, coordinates.root.view(), placed.view(), &ready)?;
            let (mut variances, mut done) = Coordinates::lengths(queue, &whitened, &ready)?;
            for (k, mut ends) in ends.into_iter().enumerate() {
                let noise = (self.inference.targets[k].residual_sd / design.unit(k)).powi(2);
                if let Some(spread) = spreads.get(k) {
                    let (spread, ready) = product(queue, spread.view(), placed.view(), &done)?;
                    done = program.multiply_columns(&placed, &spread, &mut variances).run_items(
                        queue,
                        rows.len(),
                        &[&ready],
                    )?;
                }
                let [reach, gain, noise] = [
                    reach * design.unit(k),
                    if spreads.is_empty() { noise } else { 1.0 },
                    if kind == Interval::Prediction { noise } else { 0.0 },
                ]
                .map(W::from_f64);
                let (own, weights) = (predictions.view().col(k)?, rows.weights_or_none()?);
                let find = program.find_intervals(reach, gain, noise, &own, &weights, &variances, &mut ends);
                done = find.run_items(queue, rows.len(), &[&done])?;
            }
            Ok(done)
        })
    }

    /// The influence of rows that the model was fitted to, with their weights. The batch may be some of them. The
    /// figures are the classical ones, whatever the covariance.
    #[track_caller]
    pub fn influence(&self, queue: &Queue, batch: Batch<'_, T>) -> Result<Influence> {
        let queue = &queue.call("influence");
        let design = self.design_for_rows(queue, &batch)?;
        self.check_targets(queue, batch.widths().1)?;
        if !batch.is_weighted() && design.is_weighted {
            return Err(queue.site().invalid("the model was fitted with weights; give the same ones"));
        }
        in_wide!(queue, W => self.influence_in::<W>(queue, design, &batch)).map(Influence)
    }

    fn influence_in<W: Real>(&self, queue: &Queue, design: &Design, batch: &Batch<'_, T>) -> Result<Array3<f64>> {
        let (coordinates, program) = (Coordinates::<W>::new(queue, &design.basis)?, Program::<W, T>::new(queue, &[])?);
        let residuals =
            |k: usize| Residuals::<W>::new(queue, design, k, design.unit(k) / self.inference.targets[k].residual_sd);
        let residuals = (0..self.intercepts.len()).map(residuals).collect::<Result<Vec<_>>>()?;
        let parameters = (self.rank() + usize::from(self.has_intercept())) as f64;
        let [rounding, df, parameters] =
            [self.leverage_rounding::<W>(), self.residual_df(), parameters].map(W::from_f64);
        self.by_rows(queue, batch, 3, |rows, figures, ready| {
            let (whitened, ready) = coordinates.whiten(queue, rows, ready)?;
            let ((lengths, ready), weights) =
                (Coordinates::lengths(queue, &whitened, &ready)?, rows.weights_or_none()?);
            residuals.iter().zip(figures).try_fold(ready, |ready, (residuals, mut out)| {
                let (multipliers, found) = residuals.multipliers(queue, rows, &ready)?;
                let find = program.find_influence(rounding, df, parameters, &weights, &lengths, &multipliers, &mut out);
                find.run_items(queue, rows.len(), &[&found])
            })
        })
    }

    fn design_for_rows(&self, queue: &Queue, batch: &Batch<'_, T>) -> Result<&Design> {
        if self.effects.is_some() {
            return Err(queue
                .site()
                .invalid("this needs each row's leverage, which absorbed effects hide; fit them as features"));
        }
        batch.refuse_extras(queue.site())?;
        self.check_features(queue, batch.widths().0)?;
        self.design_with_root(queue.site())
    }

    /// Has `find` write `count` figures for each row and target, a part at a time, and gathers them on the host.
    fn by_rows<W: Real>(
        &self,
        queue: &Queue,
        batch: &Batch<'_, T>,
        count: usize,
        mut find: impl FnMut(Rows<'_, T>, Vec<MatMut<'_, W>>, &Event) -> Result<Event>,
    ) -> Result<Array3<f64>> {
        let (features, targets) = self.coefficients.dim();
        let mut all: Array2<f64> = host_array(batch.len(), targets * count, queue.site())?;
        let most = rows_in_hand(queue, (3 * (features + 1) + count * targets) * size_of::<W>());
        batch.for_each_part(queue, most, |first, rows, ready| {
            let mut part = Matrix::workspace(queue, rows.len(), targets * count, &[ready])?;
            let whole = part.view_mut();
            let blocks = (0..targets).map(|k| whole.share().block(.., k * count..(k + 1) * count));
            let done = find(rows, blocks.collect::<Result<_>>()?, ready)?;
            all.slice_mut(s![first..first + rows.len(), ..]).assign(&download(queue, part.view(), &done)?);
            Ok(done)
        })?;
        Ok(all.into_shape_with_order((batch.len(), targets, count)).expect("it lies by rows"))
    }
}
