//! Ridge fits and paths at extremes of scale and shape.

use clflow::ndarray::{Array1, Array2, Axis, array};
use clflow::{LinearRegression, Real};

use crate::exact::{Equations, relative_error};
use crate::support::*;

fn target(z: &Array2<f64>) -> Array1<f64> {
    z.dot(&Array1::range(1.0, z.ncols() as f64 + 1.0, 1.0)) + random::<f64>(z.nrows(), 1, 2).remove_axis(Axis(1))
}

fn equations<T: Real>(x: &Array2<T>, y: &Array1<T>) -> Equations {
    Equations::new(x.mapv(T::into_f64).view(), y.mapv(T::into_f64).view(), Array1::ones(y.len()).view(), true)
}

for_each_real! {
    fn a_penalty_that_dwarfs_a_column_gives_each_coefficient<T>(queue) {
        let (z, least) = (random::<f64>(2000, 3, 1), if size_of::<T>() == 8 { 1e-300 } else { 1e-30_f64 });
        for scales in [Array1::from_elem(3, least.sqrt()), Array1::from_elem(3, least), array![1.0, least, 1.0]] {
            let (x, y) = ((&z * &scales).mapv(real::<T>), target(&z).mapv(real::<T>));
            let model = LinearRegression::new().ridge(1.0).fit(queue, &x, &y).unwrap();
            let ratios = model.coefficients().column(0).mapv(T::into_f64) / equations(&x, &y).coefficients(1.0, &[]);
            assert!(ratios.iter().all(|ratio| (ratio - 1.0).abs() < 4.0 * epsilon::<T>()), "{ratios} at {scales}");
            assert!(model.digits() > -(8.0 * epsilon::<T>()).log10(), "{model:?}");
        }
    }
}

#[test]
fn coefficients_that_underflow_have_no_digits() {
    let z = random::<f64>(50, 2, 1);
    let (x, y) = ((&z * 1e25).mapv(real::<f32>), (target(&z) * 1e-25).mapv(real::<f32>));
    assert_eq!(LinearRegression::new().fit(queue(), x, y).unwrap().digits(), 0.0);
}

#[test]
fn the_path_has_the_exact_scores_on_wide_data_and_in_unlike_units() {
    let alphas = Array1::logspace(10.0, -1.0, 9.0, 6);
    let (wide, tall) = (random::<f64>(9, 14, 1), random::<f64>(60, 3, 1));
    let noise = random::<f64>(9, 1, 3).remove_axis(Axis(1));
    for (x, y) in
        [(&wide * 1e3, noise.clone()), (&wide * 1e40, noise), (&tall * &array![1e12, 1.0, 3.0], target(&tall))]
    {
        let exact = equations(&x, &y);
        let scores = alphas.mapv(|alpha| exact.score(alpha));
        for queue in queues() {
            let model = LinearRegression::new().ridge_path(alphas.to_vec()).fit(queue, &x, &y).unwrap();
            let (path, best) = (model.ridge_path().unwrap(), scores.fold(f64::INFINITY, |a, &b| a.min(b)));
            assert!((&path.scores() / &scores).iter().all(|ratio| (ratio - 1.0).abs() < 1e-9), "{path:?} {scores}");
            assert!(exact.score(model.alpha().unwrap()) <= best * (1.0 + 1e-9));
            for (&alpha, found) in alphas.iter().zip(path.coefficients().outer_iter()) {
                assert!(relative_error(found.column(0), exact.coefficients(alpha, &[]).view()) < 1e-9, "at {alpha}");
            }
        }
    }
}
