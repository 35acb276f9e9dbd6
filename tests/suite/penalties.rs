//! Leaving one row out, a penalty for each target, and bounds.

use clflow::ndarray::{Array1, Array2, Axis, s};
use clflow::{Batch, Covariance, Error, LinearModel, LinearRegression};

use crate::exact::Equations;
use crate::support::*;

for_each_real! {
    fn a_rows_residual_is_that_of_the_exact_fit_of_the_others<T>(queue) {
        let alphas = [1e-9, 0.3, 40.0];
        for (rows, features, intercept) in [(19, 3, true), (19, 3, false), (6, 9, true), (6, 9, false)] {
            let (mut x, y) = (random::<T>(rows, features, 1) + Array2::from_elem((1, 1), T::ONE), random::<T>(rows, 2, 2));
            x.column_mut(1).mapv_inplace(|it| it * real(if rows > features { 64.0 } else { 1.0 }));
            let weights = Array1::from_shape_fn(rows, |i| if i == 2 { 0.0 } else { 1.0 + (i % 3) as f64 });
            let (wide_x, wide_y, given) = (x.mapv(T::into_f64), y.mapv(T::into_f64), weights.mapv(real::<T>));
            x[(2, 0)] = T::nan();
            let (options, batch) = (LinearRegression::new().intercept(intercept).ridge_path(alphas), Batch::new(&x, &y).weights(&given));
            let (found, scores) = (options.leave_one_out_residuals(queue, batch.clone()).unwrap(), options.leave_one_out_scores(queue, batch).unwrap());

            for ((i, a, k), residual) in found.indexed_iter() {
                let mut others = weights.clone();
                others[i] = 0.0;
                let slopes = Equations::new(wide_x.view(), wide_y.column(k), others.view(), intercept).coefficients(alphas[a], &[]);
                let left = &wide_y.column(k) - &wide_x.dot(&slopes);
                let expected = if i == 2 { 0.0 } else { left[i] - f64::from(intercept) * left.dot(&others) / others.sum() };
                assert!((residual.into_f64() - expected).abs() < 2000.0 * epsilon::<T>(), "{residual} is not {expected} at {i}, {a} of {rows}");
            }
            for ((a, k), score) in scores.indexed_iter() {
                let expected = found.slice(s![.., a, k]).mapv(T::into_f64).pow2().dot(&weights) / (rows - 1) as f64;
                assert!((score / expected - 1.0).abs() < 16.0 * epsilon::<T>());
            }
        }
    }
}

#[test]
fn each_target_gets_the_fit_of_its_own_penalty() {
    let (x, y, alphas) = (random::<f32>(50, 4, 1) + 30.0, random::<f32>(50, 3, 2), [9.0, 0.0, 9.0]);
    let model = LinearRegression::new().ridge_per_target(alphas).fit(queue(), &x, &y).unwrap();
    let predictions = LinearModel::<f32>::from_bytes(&model.to_bytes()).unwrap().predict(queue(), &x).unwrap();
    for (k, alpha) in alphas.into_iter().enumerate() {
        let alone = LinearRegression::new().ridge(alpha).fit(queue(), &x, y.column(k)).unwrap();
        let gap = &predictions.column(k) - &alone.predict(queue(), &x).unwrap().column(0);
        assert!(gap.iter().all(|gap| gap.abs() < 1e-6), "{gap}");
    }
    assert_eq!(model.alpha(), Some(9.0));
    assert!(matches!(LinearRegression::new().ridge_per_target([1.0]).fit(queue(), &x, &y), Err(Error::Shape { .. })));
}

#[test]
fn non_negative_coefficients_are_optimal_and_exactly_zero_at_the_bound() {
    let (x, y) = (random::<f32>(80, 7, 1) + random::<f32>(80, 1, 3), random::<f32>(80, 1, 2));
    let (bounded, codes) = (LinearRegression::new().non_negative(true), [0_u32, 1].repeat(40));
    for alpha in [0.0, 25.0] {
        let model = bounded.clone().ridge(alpha).fit(queue(), &x, &y).unwrap();
        let (slopes, residuals) = (model.coefficients().remove_axis(Axis(1)), &y - model.predict(queue(), &x).unwrap());
        let pulls = x.t().dot(&residuals.column(0)) - &slopes * alpha as f32;
        assert!(
            slopes.iter().any(|&it| it == 0.0) && slopes.iter().any(|&it| it > 0.0) && residuals.sum().abs() < 1e-4
        );
        assert!(
            slopes
                .iter()
                .zip(&pulls)
                .all(|(&slope, &pull)| slope >= 0.0 && pull < 1e-3 && (slope == 0.0 || pull > -1e-3))
        );
    }
    let refusals = [
        bounded.clone().covariance(Covariance::Hc1).fit(queue(), &x, &y),
        bounded.clone().ridge_path([1.0, 2.0]).fit(queue(), &x, &y),
        bounded.fit_batch(queue(), Batch::new(&x, &y).absorb(&codes)),
    ];
    assert!(refusals.iter().all(|it| matches!(it, Err(Error::InvalidArgument { .. }))));
}
