//! potrf and what follows from it.

use clflow::ndarray::{Array2, Zip};
use clflow::{Error, Event, Queue, Real, Scalar, Uplo, lapack};

use crate::support::*;

/// Factors the triangle `uplo` of `a`, with NaN in the other.
fn factor<T: Real>(
    queue: &Queue,
    a: &Array2<T>,
    (uplo, by_rows): (Uplo, bool),
) -> (Guarded<T>, Event, clflow::Result<()>) {
    let (mut factor, mut info) =
        (Guarded::new(queue, &triangle(uplo, a, T::nan()), by_rows), Scalar::new(queue, 99).unwrap());
    let factored = lapack::potrf(queue, uplo, factor.view_mut(), &mut info, &[]).unwrap();
    let outcome = lapack::check(queue, &info, &[&factored]);
    (factor, factored, outcome)
}

for_each_real! {
    fn the_factor_multiplies_back_and_solves_and_inverts<T>(queue) {
        for n in around(&[64, 128, 192]) {
            let (a, b) = (positive_definite::<T>(n, 1), random::<T>(n, 3, 2));
            for (uplo, by_rows) in triangles() {
                let (mut factor, factored, outcome) = factor(queue, &a, (uplo, by_rows));
                outcome.unwrap();
                let stored = factor.read(queue, &factored);
                assert_same(&stored, &triangle(uplo, &stored, T::nan()));
                let half = triangle(uplo, &stored, T::ZERO);
                let lower = if uplo == Uplo::Lower { half.view() } else { half.t() };
                Zip::from(&exact_product(lower, lower.t()))
                    .and(&a)
                    .for_each(|product, &a| product.check(a, sum_bound(n)));

                let mut x = Guarded::new(queue, &b, !by_rows);
                let solved = lapack::potrs(queue, uplo, factor.view(), x.view_mut(), &[]).unwrap();
                let product = exact_product(a.view(), x.read(queue, &solved).view());
                Zip::from(&product).and(&b).for_each(|product, &b| product.check(b, 2.0 * sum_bound(n)));

                let inverted = lapack::potri(queue, uplo, factor.view_mut(), &[]).unwrap();
                let stored = factor.read(queue, &inverted);
                assert_same(&stored, &triangle(uplo, &stored, T::nan()));
                let inverse = Array2::from_shape_fn((n, n), |(i, j)| {
                    stored[if in_triangle(uplo, (i, j)) { (i, j) } else { (j, i) }]
                });
                for ((i, j), product) in exact_product(a.view(), inverse.view()).indexed_iter() {
                    assert!(product.minus(f64::from(i == j)).abs() <= 2.0 * sum_bound(n) * epsilon::<T>());
                }
            }
        }
    }
}

for_each_real! {
    fn a_factor_of_many_panels_is_exact_when_it_is_made_of_integers<T>(queue) {
        let n = 1100;
        let mut lower = triangle(Uplo::Lower, &random::<T>(n, n, 1).mapv(T::signum), T::ZERO);
        lower.diag_mut().fill(real(64.0));
        let a = lower.dot(&lower.t());
        for (uplo, by_rows) in triangles() {
            let (factor, factored, outcome) = factor(queue, &a, (uplo, by_rows));
            outcome.unwrap();
            let expected = if uplo == Uplo::Lower { lower.clone() } else { lower.t().to_owned() };
            assert_same(&factor.read(queue, &factored), &triangle(uplo, &expected, T::nan()));
        }
    }
}

for_each_real! {
    fn the_log_determinant_holds_where_the_determinant_overflows<T>(queue) {
        // The second-difference matrix of order n has determinant n + 1.
        for n in [0, 1, 65, 600] {
            let size = 2.0_f64.powi(40);
            let a = Array2::from_shape_fn((n, n), |(i, j)| real::<T>(size * [2.0, -1.0, 0.0][i.abs_diff(j).min(2)]));
            let ((factor, factored, _), mut out) = (factor(queue, &a, (Uplo::Upper, false)), nan_scalar(queue));
            let summed = lapack::log_determinant(queue, factor.view(), &mut out, &[&factored]).unwrap();
            let expected = (n as f64 + 1.0).ln() + n as f64 * size.ln();
            approx::assert_relative_eq!(
                out.get(queue, &[&summed]).unwrap().into_f64(),
                expected,
                max_relative = 16.0 * epsilon::<T>()
            );
        }
    }
}

for_each_real! {
    fn a_failure_names_the_first_bad_pivot_and_the_queue_goes_on<T>(queue) {
        let failing_pivot = |a: &Array2<T>| {
            let pivots = triangles().map(|layout| match factor(queue, a, layout).2 {
                Err(Error::NotPositiveDefinite { pivot, .. }) => Some(pivot),
                other => other.map(|()| None).unwrap(),
            });
            pivots.reduce(|first, next| if first == next { first } else { panic!("{first:?} but {next:?}") }).unwrap()
        };
        assert_eq!(failing_pivot(&nans(2, 2)), Some(0));
        assert_eq!(failing_pivot(&Array2::ones((2, 2))), Some(1));
        let good = positive_definite::<T>(150, 1);
        for (pivot, bad) in [(0, 0.0), (63, -1.0), (64, f64::NAN), (127, f64::INFINITY), (149, -1.0)] {
            let mut a = good.clone();
            (a[(149, 149)], a[(pivot, pivot)]) = (-T::ONE, real(bad));
            assert_eq!(failing_pivot(&a), Some(pivot));
        }
        let mut a = good.clone();
        (a[(100, 3)], a[(3, 100)]) = (T::nan(), T::nan());
        assert_eq!(failing_pivot(&a), Some(100));
        assert_eq!(failing_pivot(&good), None);
    }
}
