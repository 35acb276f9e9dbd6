//! Weighted fits, on every kernel and at every scale.

use clflow::ndarray::{Array1, Array2, Axis, ShapeBuilder, array};
use clflow::{Batch, LinearRegression, Matrix, Queue, Real, Rung};

use crate::oracle::*;
use crate::support::*;

fn target<T: Real>(x: &Array2<T>) -> Array1<T> {
    (x.dot(&random::<T>(x.ncols(), 1, 2)) + random::<T>(x.nrows(), 1, 3)).remove_axis(Axis(1))
}

/// Weights of 0, 1 and 2 must give the fit of the rows repeated that often, whatever the rows of no weight hold.
fn assert_weights_repeat_rows<T: Real>(queue: &Queue, (rows, features): (usize, usize), by_rows: bool, rung: Rung) {
    let mut x = Array2::zeros((rows, features).set_f(!by_rows));
    x.assign(&(random::<T>(rows, features, 1) + real::<T>(0.5)));
    let (mut y, counts) = (target(&x), Array1::from_shape_fn(rows, |i| (i + i / 7) % 3));
    let repeated: Vec<usize> = (0..rows).flat_map(|i| vec![i; counts[i]]).collect();
    let options = LinearRegression::new().rung(Rung::OnePass);
    let expected = options.fit(crate::support::queue(), x.select(Axis(0), &repeated), y.select(Axis(0), &repeated));
    let expected = expected.unwrap();
    for i in (0..rows).filter(|&i| counts[i] == 0) {
        (x[(i, i % features)], y[i]) = (T::nan(), T::infinity());
    }
    let (x, weights) = (Matrix::from_ndarray(queue, &x).unwrap(), counts.mapv(|count| real::<T>(count as f64)));
    let model = options.rung(rung).fit_batch(queue, Batch::new(&x, &y).weights(&weights)).unwrap();
    let error = error_of(&model, &expected.coefficients().column(0).mapv(T::into_f64));
    let digits = model.digits().min(expected.digits());
    assert!(error <= 2.0 * 0.1_f64.powf(digits) && digits > 3.0, "{error:e} at {features} features: {model:?}");
    assert_eq!((model.rank(), model.rows()), (features, counts.iter().filter(|&&count| count > 0).count()));
}

for_each_real! {
    fn weights_repeat_rows_at_each_kind_of_width<T>(queue) {
        for (features, by_rows) in [(7, true), (16, false), (60, true), (71, false), (300, true), (384, false)] {
            for rung in [Rung::OnePassF32, Rung::Refined] {
                assert_weights_repeat_rows::<T>(queue, (5 * features + 2100, features), by_rows, rung);
            }
        }
    }
}

#[test]
fn one_weight_of_1e18_pins_the_fit_to_its_row() {
    // The sample that the shift is taken from sees every row of the first, and misses the heavy row of the second.
    for (queue, rows) in queues().iter().flat_map(|queue| [(queue, 60), (queue, 100_000)]) {
        let (x, mut weights) = (random::<f64>(rows, 3, 1), Array1::ones(rows));
        let y = target(&x);
        weights[17] = 1e18;
        let model = LinearRegression::new().fit_batch(queue, Batch::new(&x, &y).weights(&weights)).unwrap();
        let exact = weighted_least_squares(x.view(), y.view(), Some(weights.view()), true).0;
        assert!(model.rank() == 3 && assert_honest(&model, &exact) <= 1e-14, "{model:?}");
    }
}

#[test]
fn weights_that_fall_over_thirty_two_decades_keep_every_digit() {
    let x = Array1::<f64>::geomspace(1.0, 1e16, 2000).unwrap().insert_axis(Axis(1));
    let y = (x.dot(&array![[2.0]]) * (random::<f64>(2000, 1, 1) * 0.01 + 1.0) + 3.0).remove_axis(Axis(1));
    let weights = x.column(0).mapv(|x| x.powi(-2));
    let exact = weighted_least_squares(x.view(), y.view(), Some(weights.view()), true).0;
    for queue in queues() {
        let model = LinearRegression::new().fit_batch(queue, Batch::new(&x, &y).weights(&weights)).unwrap();
        assert!(assert_honest(&model, &exact) <= 2.0 * f64::EPSILON, "{model:?}");
    }
}

#[test]
fn f32_runs_serve_even_weights_of_any_size_and_not_a_few_heavy_rows() {
    let x = random::<f32>(750_000, 12, 1);
    let (y, even) = (target(&x), random::<f32>(750_000, 1, 4).column(0).mapv(|z| 1.0 + z.tanh() / 2.0));
    let few = Array1::from_shape_fn(750_000, |i| if i % 10_000 == 0 { 1e6 } else { 1.0 });
    for (weights, is_even) in [(even.clone(), true), (&even * 1e-30, true), (&even * 1e30, true), (few, false)] {
        let exact = weighted_least_squares(x.view(), y.view(), Some(weights.view()), true).0;
        for queue in queues() {
            let model = LinearRegression::new().fit_batch(queue, Batch::new(&x, &y).weights(&weights)).unwrap();
            let has_f32_runs = queue.context().variant() != clflow::Variant::NvidiaMma;
            assert_eq!(model.rung() == Rung::OnePassF32, is_even && has_f32_runs, "{model:?}");
            assert!(assert_honest(&model, &exact) <= 1e-6);
        }
    }
}
