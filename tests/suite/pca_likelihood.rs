//! Components as a normal distribution.

use clflow::ndarray::{Array1, Array2, Axis, s};
use clflow::{Pca, TruncatedSvd};

use crate::support::*;

for_each_real! {
    fn the_density_is_that_of_the_covariance<T>(queue) {
        let x = ((random::<f64>(90, 4, 1) + random::<f64>(90, 1, 2)) * Array1::range(1.0, 5.0, 1.0) + 9.0).mapv(real::<T>);
        let (wide, near) = (x.mapv(T::into_f64), 1000.0 * epsilon::<T>());
        let centred = &wide - wide.mean_axis(Axis(0)).unwrap();
        for (count, is_scaled) in [(1, false), (2, true), (4, true)] {
            let model = Pca::new().components(count).scale(is_scaled).fit(queue, &x).unwrap();
            let (covariance, precision) = (model.covariance(queue).unwrap(), model.precision(queue).unwrap());
            assert!((covariance.dot(&precision) - Array2::<f64>::eye(4)).iter().all(|it| it.abs() < near));
            assert!(count < 4 || (&covariance - centred.t().dot(&centred) / 89.0).iter().all(|it| it.abs() < near));

            let mut reduced = covariance;
            for k in 0..3 {
                let update = reduced.slice(s![k + 1.., k..=k]).dot(&reduced.slice(s![k..=k, ..])) / reduced[(k, k)];
                reduced.slice_mut(s![k + 1.., ..]).scaled_add(-1.0, &update);
            }
            let volume = (&reduced.diag() * std::f64::consts::TAU).ln().sum();
            let expected = ((centred.dot(&precision) * &centred).sum_axis(Axis(1)) + volume) / -2.0;
            assert!((model.log_likelihoods(queue, &x).unwrap().mapv(T::into_f64) - expected).iter().all(|it| it.abs() < near));
        }
    }
}

#[test]
fn the_likeliest_count_is_that_of_the_planted_factors() {
    for factors in [1, 3, 6] {
        let x = random::<f32>(400, factors, 1).dot(&random(factors, 12, 2)) + random::<f32>(400, 12, 3) * 0.2;
        assert_eq!(Pca::new().by_likelihood().fit(queue(), &x).unwrap().components().nrows(), factors);
    }
    assert!(Pca::new().by_likelihood().fit(queue(), random::<f32>(3, 4, 1)).is_err());
}

#[test]
fn a_singular_covariance_has_no_density_or_inverse() {
    let x = random::<f32>(3, 5, 1);
    let model = Pca::new().fit(queue(), &x).unwrap();
    assert!(model.log_likelihoods(queue(), &x).unwrap().iter().all(|&it| it == f32::NEG_INFINITY));
    assert!(model.covariance(queue()).is_ok() && model.precision(queue()).is_err());
    assert!(TruncatedSvd::new(1).fit(queue(), &x).unwrap().covariance(queue()).is_err());
}
