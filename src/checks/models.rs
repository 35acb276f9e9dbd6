//! Small cases that launch the kernels of inference, grouped fits and generalised linear models.

use ndarray::Array1;

use super::workload::scattered;
use crate::{
    Batch, Covariance, Family, Glm, Interval, LinearRegression, Penalty, Queue, Real, Result, Rung, Vector, ops,
};

pub fn inference<T: Real>(queue: &Queue) -> Result<()> {
    let (x, y) = (scattered::<T>(40, 11, true), scattered::<T>(40, 1, true));
    // The last row is a singleton.
    let [firms, years] = [5, 3].map(|levels| (0..40).map(|row| row % levels + row / 39 * 4).collect::<Vec<u32>>());
    let (options, narrow) = (LinearRegression::new().rung(Rung::OnePass), x.column(0));
    options.fit_batch(queue, Batch::new(&x, &y).cluster(&firms))?;
    options.clone().covariance(Covariance::Hc1).fit(queue, &x, &y)?;
    let batch = Batch::new(&narrow, &y);
    options.fit_batch(queue, batch.clone().absorb(&firms).absorb(&years).cluster(&firms))?;
    let model = options.covariance(Covariance::Hc3).fit_batch(queue, batch.clone())?;
    model.predict_interval(queue, batch.clone(), Interval::Prediction, 0.9)?;
    model.influence(queue, batch)?;
    ops::sort(queue, Vector::from_ndarray(queue, narrow)?, Vector::zeros(queue, 40)?, &[]).map(drop)
}

/// One group is long, one is collinear and one is plain.
pub fn groups<T: Real>(queue: &Queue) -> Result<()> {
    let (mut x, y) = (scattered::<T>(2060, 2, true), Array1::from_shape_fn(2060, |i| T::from_f64((i as f64).cos())));
    (0..4).for_each(|i| x[(i, 1)] = x[(i, 0)]);
    let codes: Vec<u32> = (0..2060).map(|row| (row / 4).min(2)).collect();
    LinearRegression::new().fit_groups_by(queue, Batch::new(&x, &y), &codes).map(drop)
}

pub fn generalised<T: Real>(queue: &Queue) -> Result<()> {
    let (x, clusters) = (scattered::<T>(40, 2, true), (0..40).map(|row| row % 5).collect::<Vec<u32>>());
    // The rows are separated, which is looked for from the fifth step on.
    let y = x.column(0).mapv(|it| T::from_f64((it > T::ZERO).into()));
    let (batch, brief) = (Batch::new(&x, &y), |family| Glm::new(family).max_iterations(6).keep_unconverged(true));
    brief(Family::Binomial).fit_batch(queue, batch.clone().cluster(&clusters))?.predict(queue, &x)?;
    brief(Family::Multinomial).fit_batch(queue, batch.clone().cluster(&clusters))?.predict(queue, &x)?;
    brief(Family::Gaussian).penalty(Penalty::automatic_path(2, 0.1).folds(2)).fit_batch(queue, batch).map(drop)
}
