//! Small fits that between them launch every model's kernels.

use ndarray::{Array1, Array2, s};

use super::{Case, scattered};
use crate::array::Real;
use crate::binning::{Binning, histogram};
use crate::error::Result;
use crate::kernels::gradient;
use crate::stats::in_wide;
use crate::{
    Batch, Batches, Covariance, Family, Glm, Interval, LinearRegression, Matrix, Pca, Penalty, Queue, Rung,
    TruncatedSvd, Vector,
};

const ROWS: usize = 400;
/// Each side of every limit on the features of a fit that decides its programs.
const WIDTHS: [usize; 4] = [3, 40, 70, 260];

pub(super) fn cases<T: Real>() -> [Case; 8] {
    [
        least_squares::<T>,
        refinement::<T>,
        collinear::<T>,
        inference::<T>,
        generalised::<T>,
        groups::<T>,
        components::<T>,
        bins::<T>,
    ]
}

/// Features, a target and weights.
fn sample<T: Real>(features: usize) -> (Array2<T>, Array1<T>, Array1<T>) {
    let column = |value: fn(f64) -> f64| Array1::from_shape_fn(ROWS, |i| T::from_f64(value(i as f64)));
    (scattered(ROWS, features), column(|i| (i * i / 3.0).cos()), column(|i| 1.0 + i % 3.0))
}

fn codes(levels: u32) -> Vec<u32> {
    (0..ROWS as u32).map(|row| row % levels).collect()
}

fn least_squares<T: Real>(queue: &Queue) -> Result<()> {
    for features in WIDTHS {
        let ((x, y, weights), options) = (sample::<T>(features), LinearRegression::new());
        let batch = Batch::new(&x, &y).weights(&weights);
        options.fit(queue, &x, &y)?.score(queue, &x, &y)?;
        options.fit(queue, &x, scattered::<T>(ROWS, 20))?.predict(queue, &x)?;
        options.fit_source(queue, &mut Batches::split(&batch, ROWS / 2)?)?;
        for rung in [Rung::OnePassF32, Rung::Refined, Rung::SecondGram] {
            options.clone().rung(rung).fit_batch(queue, batch.clone())?;
        }
        let ridge = options.ridge_path([0.1, 1.0]);
        ridge.fit(queue, &x, &y)?;
        for batch in [Batch::new(&x, &y), batch] {
            ridge.leave_one_out_scores(queue, batch)?;
        }
    }
    Ok(())
}

/// Which of these a fit needs depends on how its data is conditioned.
fn refinement<T: Real>(queue: &Queue) -> Result<()> {
    let build = |paired| in_wide!(queue, W => gradient::Program::<W, T>::new(queue, &[("PAIRED", paired)]).map(drop));
    build(0).and(build(1))
}

fn collinear<T: Real>(queue: &Queue) -> Result<()> {
    for features in WIDTHS {
        let (mut x, y, mut weights) = sample::<T>(features);
        let twin = x.column(0).to_owned();
        x.column_mut(1).assign(&twin);
        weights[0] = T::from_f64(1e-20);
        LinearRegression::new().fit(queue, &x, &y)?;
        LinearRegression::new().digits(3).fit(queue, &x, &y)?;
        LinearRegression::new().fit_batch(queue, Batch::new(&x, &y).weights(&weights))?;
    }
    Ok(())
}

fn inference<T: Real>(queue: &Queue) -> Result<()> {
    for features in WIDTHS {
        let ((x, y, _), firms, years, options) = (sample::<T>(features), codes(7), codes(5), LinearRegression::new());
        let batch = Batch::new(&x, &y);
        options.fit_batch(queue, batch.clone().cluster(&firms).cluster(&years))?;
        options.fit_batch(queue, batch.clone().absorb(&firms).absorb(&years).cluster(&firms))?;
        options.clone().covariance(Covariance::Hc1).fit(queue, &x, &y)?;
        let model = options.covariance(Covariance::Hc3).fit(queue, &x, &y)?;
        model.predict_interval(queue, batch.clone(), Interval::Prediction, 0.9)?;
        model.influence(queue, batch)?;
        model.covariance_matrices(queue)?;
    }
    Ok(())
}

fn generalised<T: Real>(queue: &Queue) -> Result<()> {
    for features in [3, 70] {
        let ((x, y, _), clusters) = (sample::<T>(features), codes(7));
        // The second is separated.
        for cause in [y.view(), x.column(0)] {
            let y = cause.mapv(|it| T::from_f64((it > T::ZERO).into()));
            let (batch, brief) =
                (Batch::new(&x, &y), |family| Glm::new(family).max_iterations(6).keep_unconverged(true));
            for family in [Family::Binomial, Family::Multinomial] {
                brief(family).fit_batch(queue, batch.clone().cluster(&clusters))?.predict(queue, &x)?;
            }
            brief(Family::Poisson).covariance(Covariance::Hc1).fit_batch(queue, batch.clone())?;
            brief(Family::Binomial).penalty(Penalty::new(0.1)).fit_batch(queue, batch.clone())?;
            brief(Family::Gaussian).penalty(Penalty::automatic_path(2, 0.1).folds(2)).fit_batch(queue, batch)?;
        }
    }
    Ok(())
}

/// Up to 12 features, each number has a program of its own.
fn groups<T: Real>(queue: &Queue) -> Result<()> {
    let (mut x, y, weights) = sample::<T>(40);
    // The first group is collinear.
    x.slice_mut(s![..;2, 0]).fill(T::ONE);
    for features in (1..=13).chain([40]) {
        let x = x.slice(s![.., ..features]);
        for batch in [Batch::new(&x, &y), Batch::new(&x, &y).weights(&weights)] {
            LinearRegression::new().fit_groups_by(queue, batch, &codes(2))?;
        }
    }
    Ok(())
}

fn components<T: Real>(queue: &Queue) -> Result<()> {
    for features in WIDTHS {
        let (mut x, y, _) = sample::<T>(features);
        let model = Pca::new().components(2).fit(queue, &x)?;
        model.transform(queue, &x).and(model.log_likelihoods(queue, &x)).and(model.covariance(queue))?;
        TruncatedSvd::new(2).randomised(0).fit(queue, &x)?;
        // Two features that differ by little call for a second pass.
        let near = &x.column(0) + &y.mapv(|it| it * T::from_f64(64.0) * T::epsilon());
        x.column_mut(1).assign(&near);
        Pca::new().fit(queue, &x)?.transform(queue, &x)?;
    }
    Ok(())
}

fn bins<T: Real>(queue: &Queue) -> Result<()> {
    let (x, weights) = (scattered::<T>(6000, 2), Array1::from_elem(6000, T::ONE));
    for batch in [Batch::unlabelled(&x), Batch::unlabelled(&x).weights(&weights)] {
        let binned = Binning::new().bin_source(queue, &mut Batches::split(&batch, 5000)?)?;
        let (terms, rows) = (Vector::from_ndarray(queue, &weights)?, Vector::from_ndarray(queue, &[0, 2])?);
        let mut sums = Matrix::zeros(queue, binned.cuts().values().len(), 2)?;
        for rows in [None, Some(rows.view())] {
            histogram(queue, &binned, &terms, &terms, rows, &mut sums, &[])?;
        }
        binned.bins(queue)?;
    }
    Ok(())
}
