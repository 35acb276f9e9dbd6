//! Many small fits in one call.

use clflow::ndarray::{Array1, Array2, Axis, s};
use clflow::{Batch, Error, Gate, LinearRegression, Matrix, Rung, Solver, Vector};

use crate::oracle::*;
use crate::panel::{assert_each_near, assert_near, tolerance};
use crate::support::*;

for_each_real! {
    fn each_group_gets_its_own_rank_and_shortest_solution<T>(queue) {
        for (features, intercept) in [(1, true), (8, true), (8, false), (13, true), (32, true)] {
            let sizes =
                (0..70).map(|g| if g == 9 { 3000 } else { [1, 2, features, 3 * features + 9, 100][g % 5] + g / 30 });
            let offsets: Vec<usize> = [0]
                .into_iter()
                .chain(sizes.scan(0, |end, size| Some(*end + size).inspect(|&next| *end = next)))
                .collect();
            let rows = offsets[70];
            let (mut x, y) = (
                random::<f64>(rows, features, 1).mapv(|x| real::<T>((x * 4096.0).round() / 64.0 + 500.0)),
                random::<T>(rows, 1, 2),
            );
            for (g, range) in offsets.windows(2).enumerate() {
                for mut row in x.slice_mut(s![range[0]..range[1], ..]).rows_mut() {
                    row[features - 1] = [row[features - 1], row[0] + row[0], real(7.5)][g % 3];
                }
            }
            let gate = Gate::new(queue.context()).unwrap();
            let starts = Vector::from_ndarray(queue, &offsets.iter().map(|&at| at as i64).collect::<Vec<_>>()).unwrap();
            let (device_x, device_y) = (Guarded::new(queue, &x, intercept), Guarded::new(queue, &y, true));
            let options = LinearRegression::new().intercept(intercept);
            let (fits, fitted) = options
                .fit_groups(queue, device_x.view(), device_y.view().col(0).unwrap(), &starts, &[gate.event()])
                .unwrap();
            assert!(!fitted.is_complete().unwrap());
            gate.open();

            let coefficients = fits.coefficients().to_ndarray(queue, &[&fitted]).unwrap().mapv(T::into_f64);
            let (intercepts, ranks) =
                (fits.intercepts().to_ndarray(queue, &[]).unwrap(), fits.ranks().to_ndarray(queue, &[]).unwrap());
            let spectral = fits.used_spectral().to_ndarray(queue, &[]).unwrap();
            for (g, range) in offsets.windows(2).enumerate() {
                let (x, y) = (x.slice(s![range[0]..range[1], ..]), y.slice(s![range[0]..range[1], 0]));
                let (exact, rank) = least_squares(x, y, intercept);
                let (gap, case) = (&coefficients.row(g) - &exact, format!("group {g} of {:?}", x.dim()));
                assert_eq!(ranks[g], rank as i32, "{case}");
                // One pass is good to a small multiple of ε·κ², relative to the solution plus ‖y‖ / ‖x‖, which is 1/64.
                let condition =
                    options.clone().rung(Rung::OnePass).fit(crate::support::queue(), x, y).unwrap().condition();
                let allowed = epsilon::<T>() + 32.0 * sums_epsilon() * condition.max(1.0).powi(2);
                assert!(gap.dot(&gap).sqrt() <= allowed * (exact.dot(&exact).sqrt() + 1.0 / 64.0), "{case}: {gap}");
                let offset = if intercept {
                    (y.mapv(T::into_f64) - x.mapv(T::into_f64).dot(&exact)).mean().unwrap()
                } else {
                    0.0
                };
                assert!(
                    (intercepts[g].into_f64() - offset).abs() <= allowed * (1.0 + 1e3 * exact.abs().sum()),
                    "{case}"
                );
                assert!(rank < features || spectral[g] == 0, "{case}");
                assert!(features == 1 || g % 3 != 1 || rank == 0 || spectral[g] == 1, "{case}");
            }
        }
    }
}

for_each_real! {
    fn a_bad_group_fails_alone_and_an_extreme_one_does_not<T>(queue) {
        let far = T::max_value().powf(real(0.7));
        // y = x₀ + 1 in each group of three, with the first feature rescaled in the third and fourth.
        let mut x = Array2::from_shape_fn((15, 1), |(i, _)| real::<T>((i % 3) as f64));
        let y = Vector::from_ndarray(queue, &(&x.column(0) + T::ONE)).unwrap();
        x[(4, 0)] = T::nan();
        x.slice_mut(s![6..9, ..]).mapv_inplace(|x| x * far);
        x.slice_mut(s![9..12, ..]).mapv_inplace(|x| x / far);
        let (x, offsets) = (
            Matrix::from_ndarray(queue, &x).unwrap(),
            Vector::from_ndarray(queue, &[0, 3, 6, 9, 12, 12, 16, -1, 3]).unwrap(),
        );
        for solver in [Solver::Auto, Solver::Cholesky, Solver::Spectral] {
            let (fits, fitted) =
                LinearRegression::new().solver(solver).fit_groups(queue, &x, &y, &offsets, &[]).unwrap();
            assert_eq!(fits.ranks().to_ndarray(queue, &[&fitted]).unwrap().to_vec(), [1, -1, 1, 1, -1, -1, -1, -1]);
            let slopes = fits.coefficients().to_ndarray(queue, &[]).unwrap();
            let ones = [slopes[(0, 0)], slopes[(2, 0)] * far, slopes[(3, 0)] / far];
            assert!(
                ones.iter().all(|one| (one.into_f64() - 1.0).abs() <= 8.0 * epsilon::<T>()) && slopes[(1, 0)].is_nan(),
                "{slopes}"
            );
        }
        // The middle group's Gram matrix is a multiple of a matrix of ones.
        let twins = Array2::from_shape_fn((9, 2), |(i, j)| {
            real::<T>((if i / 3 == 1 { i } else { i.pow(j as u32 + 1) }) as f64)
        });
        let (twins, thirds) =
            (Matrix::from_ndarray(queue, &twins).unwrap(), Vector::from_ndarray(queue, &[0, 3, 6, 9]).unwrap());
        let forced = LinearRegression::new().solver(Solver::Cholesky);
        let (fits, fitted) = forced.fit_groups(queue, &twins, y.view().slice(..9).unwrap(), &thirds, &[]).unwrap();
        assert_eq!(fits.ranks().to_ndarray(queue, &[&fitted]).unwrap().to_vec(), [2, -1, 2]);

        let no_features = LinearRegression::new().fit_groups(queue, Matrix::zeros(queue, 15, 0).unwrap(), &y, &offsets, &[]);
        assert!(matches!(no_features, Err(Error::Shape { .. })));
        assert!(LinearRegression::new().ridge(1.0).fit_groups(queue, &x, &y, &offsets, &[]).is_err());
    }
}

for_each_real! {
    fn weighted_groups_of_any_width_and_length_have_the_errors_of_whole_fits<T>(queue) {
        for (features, intercept) in [(3, true), (3, false), (35, true), (70, true)] {
            // Group 0 is long, 1 is collinear, 2 has no rows, 3 is plain, and 4 has a negative weight.
            let codes: Vec<u32> = (0..4200).map(|i| [1, 3, 4].get(i % 14).copied().unwrap_or(0)).collect();
            let (mut x, y) = (random::<T>(4200, features, 1) + real::<T>(3.0), random::<T>(4200, 1, 2));
            let mut weights = Array1::from_shape_fn(4200, |i| real::<T>((i % 5) as f64 * (1 + i / 1000) as f64));
            weights[2] = -T::ONE;
            x.rows_mut().into_iter().step_by(14).for_each(|mut row| row[1] = row[0]);
            x.rows_mut().into_iter().step_by(5).for_each(|mut row| row.fill(T::nan()));
            let options = LinearRegression::new().intercept(intercept);
            let fits = options.fit_groups_by(queue, Batch::new(&x, &y).weights(&weights), &codes).unwrap();
            let [slopes, errors] = [fits.coefficients(), fits.std_errors()].map(|it| it.to_ndarray(queue, &[]).unwrap().mapv(T::into_f64));
            let [levels, level_errors] = [fits.intercepts(), fits.intercept_std_errors()].map(|it| it.to_ndarray(queue, &[]).unwrap());
            let full = features as i32;
            assert_eq!(fits.ranks().to_ndarray(queue, &[]).unwrap().to_vec(), [full, full - 1, -1, full, -1]);
            for g in [0, 1, 3] {
                let own: Vec<_> = (0..4200).filter(|&i| codes[i] as usize == g).collect();
                let (x, y, weights) = (x.select(Axis(0), &own), y.select(Axis(0), &own), weights.select(Axis(0), &own));
                let whole = options.fit_batch(crate::support::queue(), Batch::new(&x, &y).weights(&weights)).unwrap();
                let (terms, level) = (whole.coefficient_estimates(), whole.intercept_estimates()[0]);
                let expected: Vec<_> = terms.iter().map(|it| if it.is_estimable() { it.std_error() } else { f64::NAN }).collect();
                assert_near(errors.row(g).to_vec(), &expected, tolerance::<T>());
                assert_near(slopes.row(g).to_vec(), &terms.iter().map(|it| it.value()).collect::<Vec<_>>(), tolerance::<T>());
                assert_near([levels[g], level_errors[g]].map(T::into_f64), &[level.value(), level.std_error()], 8.0 * tolerance::<T>());
                assert_each_near([fits.residual_df().to_ndarray(queue, &[]).unwrap()[g] as f64], &[whole.residual_df()], 0.0);
            }
        }
    }
}
