//! What the data cannot determine is flagged, and gets no test.

use clflow::ndarray::{Array1, Array2, Axis, array, concatenate};
use clflow::{Batch, Converted, Estimate, LinearModel, LinearRegression, Moments, Real};

use crate::support::*;

/// For the intercept and then each feature.
fn flags<T: Real>(model: &LinearModel<T>) -> Vec<bool> {
    let (intercept, slopes) = (model.intercept_estimates(), model.coefficient_estimates());
    let check = |it: &Estimate| {
        let (low, high) = it.confidence_interval(0.95).unwrap();
        assert_eq!([it.t_statistic(), it.p_value(), low, high].map(f64::is_finite), [it.is_estimable(); 4], "{it:?}");
        it.is_estimable()
    };
    intercept.iter().chain(&slopes).map(check).collect()
}

fn beside(a: &Array2<f64>, b: Array1<f64>) -> Array2<f64> {
    concatenate![Axis(1), *a, b.insert_axis(Axis(1))]
}

for_each_real! {
    fn a_coefficient_in_the_null_space_is_flagged_in_any_units<T>(queue) {
        let (z, y) = (random::<f64>(90, 2, 1), random::<T>(90, 1, 2));
        let firms = Array2::from_shape_fn((90, 3), |(i, j)| f64::from(i % 3 == j));
        let (first, size) = (z.column(0).to_owned(), firms.dot(&array![3.0, 8.0, 5.0]));
        let panel = beside(&firms, first.clone());
        let centred_firms = &panel - &panel.mean_axis(Axis(0)).unwrap();
        for (x, expected) in [
            (beside(&panel, &size * 1e-6), &[false, false, false, false, true, false][..]),
            (beside(&panel, &size * 1e6), &[false, false, false, false, true, false]),
            (centred_firms, &[true, false, false, false, true]),
            (beside(&(&z + 50.0), (&first + 50.0) * 3.0), &[true, false, true, false]),
            (beside(&z, &first * 1.8 + 32.0), &[false, false, true, false]),
            (beside(&z, Array1::from_elem(90, 7.0)), &[false, true, true, false]),
            (beside(&z, Array1::zeros(90)), &[true, true, true, false]),
        ] {
            let model = LinearRegression::new().fit(queue, x.mapv(real::<T>), &y).unwrap();
            assert_eq!(flags(&model), expected, "{model:?}");
            assert_eq!(flags(&LinearModel::<T>::from_bytes(&model.to_bytes()).unwrap()), expected);
            assert!(model.coefficient_estimates()[(0, 0)].std_error() > 0.0);
        }
    }
}

for_each_real! {
    fn an_exact_fit_has_no_tests_and_a_close_one_has<T>(queue) {
        let x = random::<T>(200, 3, 1) + real::<T>(5.0);
        let sum = x.dot(&array![[0.3], [1.7], [0.0]].mapv(real::<T>));
        let y = concatenate![Axis(1), sum, &sum + &(random::<T>(200, 1, 2) * real::<T>(1e4 * epsilon::<T>()))];
        let model = LinearRegression::new().fit(queue, &x, &y).unwrap();
        assert_eq!(model.is_exact(), array![true, false]);
        assert_eq!(model.coefficient_estimates().row(2).mapv(|it| it.p_value().is_nan()), array![true, false]);
        let mut moments = Moments::new(queue, 3, 2).unwrap();
        moments.partial_fit(queue, Batch::new(&x, &y)).unwrap();
        assert!(LinearRegression::new().finalize(queue, &moments).unwrap().is_exact()[0]);
    }
}

/// The fixtures hold the fit and the moments of this data, with the features in f32.
#[test]
fn files_of_format_2_still_open() {
    let x = array![[1.0_f32, 0.1, 0.3], [2.0, 0.7, 2.1], [4.0, 0.2, 0.6], [3.0, 1.1, 3.3], [7.0, 0.9, 2.7]];
    let y = array![[3.0, 1.0], [5.0, 4.0], [9.0, 2.0], [7.0, 8.0], [15.0, 5.0]];
    let (features, weights) = (Converted(&x), array![1.0, 2.0, 1.0, 0.5, 1.0]);
    let batch = Batch::new(&features, &y).weights(&weights);
    let fresh = LinearRegression::new().fit_batch(queue(), batch).unwrap();
    let fresh = fresh.with_reference_levels([("side".into(), "north".into())]);

    let moments = Moments::<f64>::from_bytes(queue(), include_bytes!("../fixtures/moments-v2.clflow")).unwrap();
    let model = LinearModel::<f64>::from_bytes(include_bytes!("../fixtures/model-v2.clflow")).unwrap();
    assert_eq!(model.reference_levels(), fresh.reference_levels());
    for opened in [model, LinearRegression::new().finalize(queue(), &moments).unwrap()] {
        assert_eq!((opened.dependencies(), opened.is_exact()), (&[vec![1, 2]][..], array![true, false]));
        assert!(opened.intercept_estimates()[0].is_estimable());
        assert!((&opened.coefficients() - &fresh.coefficients()).iter().all(|gap| gap.abs() < 1e-9));
    }
}
