//! Many small fits in one call.

use clflow::ndarray::{Array2, s};
use clflow::{Error, Gate, LinearRegression, Matrix, Rung, Solver, Vector};

use crate::oracle::*;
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

        let too_wide =
            LinearRegression::new().fit_groups(queue, Matrix::zeros(queue, 15, 33).unwrap(), &y, &offsets, &[]);
        assert!(matches!(too_wide, Err(Error::Shape { .. })));
        assert!(LinearRegression::new().ridge(1.0).fit_groups(queue, &x, &y, &offsets, &[]).is_err());
    }
}
