//! Weights, inference and ridge, beside statsmodels and scikit-learn.

use std::sync::LazyLock;

use clflow::ndarray::{Array1, Array2, Axis, s};
use clflow::{Batch, Error, LinearModel, LinearRegression, Moments, Queue};
use serde_json::Value;

use crate::oracle::*;
use crate::support::*;

/// From tests/fixtures/make_peer_results.py.
static PEERS: LazyLock<Value> =
    LazyLock::new(|| serde_json::from_str(include_str!("../fixtures/peer_results.json")).unwrap());

fn flatten(value: &Value) -> Vec<f64> {
    value.as_array().map_or_else(|| vec![value.as_f64().unwrap()], |items| items.iter().flat_map(flatten).collect())
}

fn table(value: &Value) -> Array2<f64> {
    let values = flatten(value);
    Array2::from_shape_vec((30, values.len() / 30), values).unwrap()
}

#[track_caller]
fn assert_agree(ours: impl IntoIterator<Item = f64>, theirs: &Value) {
    let (ours, theirs) = (Vec::from_iter(ours), flatten(theirs));
    assert_eq!(ours.len(), theirs.len());
    assert!(ours.iter().zip(&theirs).all(|(a, b)| (a - b).abs() <= 1e-10 * b.abs()), "{ours:?} but {theirs:?}");
}

/// The peers' problem, fitted whole and from moments.
fn fits(queue: &Queue, options: LinearRegression, case: &Value) -> [LinearModel<f64>; 2] {
    let (x, y, weights) = (table(&PEERS["x"]), table(&PEERS["y"]), table(&PEERS["weights"]));
    let batch = if case["weighted"] == true { Batch::new(&x, &y).weights(&weights) } else { Batch::new(&x, &y) };
    let (options, mut moments) = (options.intercept(case["intercept"] == true), Moments::new(queue, 3, 1).unwrap());
    moments.partial_fit(queue, batch.clone()).unwrap();
    [options.fit_batch(queue, batch).unwrap(), options.finalize(queue, &moments).unwrap()]
}

#[test]
fn inference_equals_statsmodels() {
    for (queue, case) in
        queues().iter().flat_map(|queue| PEERS["fits"].as_array().unwrap().iter().map(move |case| (queue, case)))
    {
        for model in fits(queue, LinearRegression::new(), case) {
            let intercept = model.has_intercept().then(|| model.intercept_estimates()[0]);
            let terms = intercept.into_iter().chain(model.coefficient_estimates()).flat_map(|term| {
                let (low, high) = term.confidence_interval(0.9).unwrap();
                [term.value(), term.std_error(), term.t_statistic(), term.p_value(), low, high]
            });
            assert_agree(terms, &case["terms"]);
            assert_agree(
                [model.r_squared()[0], model.adjusted_r_squared()[0], model.residual_sd()[0], model.residual_df()],
                &case["figures"],
            );
        }
    }
    let (x, y) = (table(&PEERS["collinear"]["x"]), table(&PEERS["y"]));
    let collinear = LinearRegression::new().intercept(false).fit(queue(), x, y).unwrap().coefficient_estimates();
    assert_agree(collinear.iter().flat_map(|term| [term.value(), term.std_error()]), &PEERS["collinear"]["terms"]);
    assert!(collinear[(0, 0)].confidence_interval(1.0).is_err());
}

#[test]
fn intervals_hold_for_a_million_rows_and_are_undefined_for_two() {
    let data = random::<f64>(1_000_000, 2, 1);
    let slope = |rows| {
        LinearRegression::new()
            .fit(queue(), data.slice(s![..rows, 0]), data.slice(s![..rows, 1]))
            .unwrap()
            .coefficient_estimates()[(0, 0)]
    };
    let (many, two) = (slope(1_000_000), slope(2));
    let quantile = (many.confidence_interval(0.95).unwrap().1 - many.value()) / many.std_error();
    approx::assert_relative_eq!(quantile, PEERS["quantile_for_a_million_rows"].as_f64().unwrap(), max_relative = 1e-8);
    assert!(two.std_error().is_nan() && two.p_value().is_nan() && two.confidence_interval(0.95).unwrap().0.is_nan());
}

#[test]
fn ridge_equals_scikit_learn() {
    for (queue, case) in
        queues().iter().flat_map(|queue| PEERS["ridges"].as_array().unwrap().iter().map(move |case| (queue, case)))
    {
        for model in fits(queue, LinearRegression::new().ridge(case["alpha"].as_f64().unwrap()), case) {
            assert_agree(model.coefficients().iter().chain(model.intercepts()).copied(), &case["terms"]);
            assert!(
                model.alpha() == case["alpha"].as_f64() && model.coefficient_estimates()[(0, 0)].std_error().is_nan()
            );
        }
    }
    for alphas in [&[][..], &[-1.0], &[1.0, f64::NAN]] {
        let refused =
            LinearRegression::new().ridge_path(alphas.to_vec()).fit(queue(), table(&PEERS["x"]), table(&PEERS["y"]));
        assert!(matches!(refused, Err(Error::InvalidArgument { .. })));
    }
}

for_each_real! {
    fn a_ridge_path_holds_each_fit_and_picks_the_best_score<T>(queue) {
        for (rows, features) in [(40, 10), (12, 20)] {
            let x = random::<T>(rows, features, 1);
            let y = x.dot(&random::<T>(features, 2, 2)) * real::<T>(0.5) + random::<T>(rows, 2, 3);
            let alphas = [1e-3, 0.3, 3.0, 30.0, 1e4];
            let model = LinearRegression::new().ridge_path(alphas).fit(queue, &x, &y).unwrap();
            let path = model.ridge_path().unwrap();
            for (a, alpha) in alphas.into_iter().enumerate() {
                let alone = LinearRegression::new().ridge(alpha).fit(queue, &x, &y).unwrap();
                let gaps = alone.coefficients().mapv(T::into_f64) - path.coefficients().index_axis(Axis(0), a);
                assert!(gaps.iter().all(|gap| gap.abs() <= 1e-9 + 4.0 * epsilon::<T>()), "{gaps}");
                // The trace of the hat matrix: how far each fitted value follows its own target.
                let hat = LinearRegression::new()
                    .ridge(alpha)
                    .fit(queue, x.mapv(T::into_f64), Array2::<f64>::eye(rows))
                    .unwrap();
                let hat = hat.predict(queue, x.mapv(T::into_f64)).unwrap();
                let (wide_y, left) = (y.mapv(T::into_f64), rows as f64 - hat.diag().sum());
                let squares = (hat.dot(&wide_y) - wide_y).mapv(|r| r * r).sum();
                approx::assert_relative_eq!(alone.residual_df(), left, max_relative = 1e-6);
                approx::assert_relative_eq!(
                    path.scores()[a],
                    rows as f64 * squares / (left * left),
                    max_relative = 1e-5
                );
            }
            let best =
                path.alphas().iter().zip(path.scores()).min_by(|a, b| a.1.total_cmp(b.1)).map(|(&alpha, _)| alpha);
            assert_eq!(model.alpha(), best);
        }
    }
}

for_each_real! {
    fn a_whole_weight_repeats_its_row_and_a_zero_removes_it<T>(queue) {
        for (rows, features) in [(60, 3), (30_000, 12)] {
            let (mut x, y) = (random::<T>(rows, features, 1) + real::<T>(100.0), random::<T>(rows, 1, 2));
            let counts: Vec<usize> = (0..rows).map(|i| (i * i / 7 % 7).saturating_sub(3)).collect();
            let repeated: Vec<usize> = (0..rows).flat_map(|i| std::iter::repeat_n(i, counts[i])).collect();
            let exact =
                least_squares(x.select(Axis(0), &repeated).view(), y.select(Axis(0), &repeated).column(0), true).0;
            (0..rows)
                .filter(|&i| counts[i] == 0)
                .for_each(|i| x[(i, i % features)] = [T::nan(), T::max_value()][i % 2]);
            for unit in [T::ONE, real(2.0_f64.powi(-90))] {
                let weights: Array1<T> = counts.iter().map(|&count| real::<T>(count as f64) * unit).collect();
                let model = LinearRegression::new().fit_batch(queue, Batch::new(&x, &y).weights(&weights)).unwrap();
                assert!(assert_honest(&model, &exact) <= epsilon::<T>().max(1e-12));
                assert_eq!(model.rows(), counts.iter().filter(|&&count| count > 0).count());
            }
        }
    }
}

for_each_real! {
    fn bad_weights_are_refused<T>(queue) {
        let (x, y) = (random::<T>(9000, 2, 1), random::<T>(9000, 1, 2));
        let message = |weights: Array1<T>| {
            LinearRegression::new().fit_batch(queue, Batch::new(&x, &y).weights(&weights)).unwrap_err().to_string()
        };
        for bad in [-T::ONE, T::nan(), T::infinity()] {
            assert!(
                message(Array1::from_shape_fn(9000, |i| if i >= 4321 { bad } else { T::ONE }))
                    .contains("the weight at row 4321")
            );
        }
        assert!(message(Array1::zeros(9000)).contains("none with weight"));
        assert!(message(Array1::ones(10)).contains("one for each of 9000 rows"));
    }
}
