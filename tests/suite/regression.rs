//! Linear regression.

use clflow::ndarray::{Array1, Array2, ArrayView2, Axis, Zip, array, concatenate, s};
use clflow::{Context, Error, Gate, LinearModel, LinearRegression, Matrix, Queue, Real, Rung, Solver, ops};

use crate::support::*;

fn fit<T: Real>(queue: &Queue, x: &Array2<T>, y: &Array2<T>) -> LinearModel<T> {
    LinearRegression::new().fit(queue, x, y).unwrap()
}

/// Small integers, so that combinations of them are exact in either type.
fn integers<T: Real>(rows: usize, cols: usize, seed: u64) -> Array2<T> {
    random::<T>(rows, cols, seed).mapv(|x| (x * real(20.0)).round())
}

fn noisy_targets<T: Real>(x: &Array2<T>, targets: usize) -> Array2<T> {
    x.dot(&random::<T>(x.ncols(), targets, 7)) + random::<T>(x.nrows(), targets, 8) + real::<T>(3.0)
}

fn relative_error<T: Real>(actual: ArrayView2<T>, expected: ArrayView2<f64>) -> f64 {
    let norm = |a: ArrayView2<f64>| a.iter().map(|x| x * x).sum::<f64>().sqrt();
    norm((actual.mapv(T::into_f64) - expected).view()) / norm(expected)
}

#[track_caller]
fn assert_model<T: Real>(model: &LinearModel<T>, rank: usize, coefficients: &[f64], intercept: f64, tolerance: f64) {
    let actual = concatenate![Axis(0), model.coefficients().column(0), model.intercepts()].insert_axis(Axis(1));
    let expected = Array1::from([coefficients, &[intercept]].concat()).insert_axis(Axis(1));
    assert_eq!(model.rank(), rank);
    assert!(relative_error(actual.view(), expected.view()) <= tolerance, "{actual} should be {expected}");
}

/// Asserts the normal equations: the residuals are orthogonal to each feature, and to the ones if there is an
/// intercept.
#[track_caller]
fn assert_least_squares<T: Real>(x: &Array2<T>, y: &Array2<T>, model: &LinearModel<T>, intercept: bool) {
    let fitted = exact_product(x.view(), model.coefficients());
    let residuals =
        Array2::from_shape_fn(y.dim(), |(i, k)| fitted[(i, k)].plus(model.intercepts()[k], T::ONE).minus(y[(i, k)]));
    let columns = concatenate![Axis(1), x.mapv(T::into_f64), Array2::ones((x.nrows(), usize::from(intercept)))];
    let norm = |column: clflow::ndarray::ArrayView1<f64>| column.dot(&column).sqrt();
    for ((j, k), product) in exact_product(columns.t(), residuals.view()).indexed_iter() {
        let size = norm(columns.column(j)) * norm(y.column(k).mapv(T::into_f64).view());
        assert!(
            product.value().abs() <= 16.0 * epsilon::<T>() * size,
            "column {j} of {:?}: {}",
            x.dim(),
            product.value() / size
        );
    }
}

for_each_real! {
    fn fits_satisfy_the_normal_equations_either_side_of_each_tile_edge<T>(queue) {
        let widths = [1, 2, 7, 14, 22, 23, 24, 38, 39, 46, 47, 64, 70, 71, 130, 191, 262, 263]
            .map(|features| (3 * features + 20, features, 1));
        let heights = [63, 64, 65, 127, 128, 129, 255, 256, 257, 1023, 1025, 70_001].map(|rows| (rows, 5, 2));
        for (rows, features, targets) in widths.into_iter().chain(heights).chain([(200, 3, 40)]) {
            let x = random::<T>(rows, features, 1) + real::<T>(0.5);
            let y = noisy_targets(&x, targets);
            for by_rows in [false, true] {
                let (device_x, device_y) = (Guarded::new(queue, &x, by_rows), Guarded::new(queue, &y, !by_rows));
                let model =
                    LinearRegression::new().intercept(by_rows).fit(queue, device_x.view(), device_y.view()).unwrap();
                assert_eq!((model.solver(), model.rank()), (Solver::Cholesky, features));
                assert_least_squares(&x, &y, &model, by_rows);
            }
        }
    }
}

fn wide_fits_satisfy_the_normal_equations<T: Real>() {
    // The last has more pairs of blocks than any GPU so far has cores.
    for (rows, features, targets) in [(4501, 384, 31), (1300, 332, 2), (1300, 385, 32), (6500, 2052, 1)] {
        // One column huddles far from zero, so that it is shifted in either type.
        let mut x = random::<T>(rows, features, 1) + real::<T>(0.5);
        let y = noisy_targets(&x, targets);
        x.column_mut(200).mapv_inplace(|x| x + real(64.0));
        let (by_rows, guarded) = (Matrix::from_ndarray(queue(), &x).unwrap(), Guarded::new(queue(), &x, true));
        let (by_cols, copied) = by_rows.copy(queue(), &[]).unwrap();
        copied.wait().unwrap();
        for device_x in [by_rows.view(), by_cols.view(), guarded.view()] {
            let model = LinearRegression::new().rung(Rung::OnePass).fit(queue(), device_x, &y).unwrap();
            assert_least_squares(&x, &y, &model, true);
        }
    }
}

#[test]
fn wide_fits_satisfy_the_normal_equations_in_either_type() {
    wide_fits_satisfy_the_normal_equations::<f32>();
    wide_fits_satisfy_the_normal_equations::<f64>();
}

for_each_real! {
    fn host_data_of_any_strides_fits_and_is_left_as_it_was<T>(queue) {
        let whole = random::<T>(900, 12, 1);
        let (before, by_cols) = (whole.clone(), whole.t().as_standard_layout().reversed_axes().to_owned());
        for x in [
            whole.view(),
            by_cols.view(),
            whole.slice(s![1.., 3..]),
            whole.slice(s![..;3, ..;2]),
            whole.slice(s![..;-1, ..;-1]),
        ] {
            let y = noisy_targets(&x.to_owned(), 1);
            let (device_x, device_y) =
                (Matrix::from_ndarray(queue, x).unwrap(), Matrix::from_ndarray(queue, &y).unwrap());
            let options = LinearRegression::new();
            for model in [
                options.fit(queue, x, y.column(0)),
                options.fit(queue, &device_x, &y),
                options.fit(queue, x, &device_y),
            ] {
                assert_least_squares(&x.to_owned(), &y, &model.unwrap(), true);
            }
            assert_eq!(
                (device_x.to_ndarray(queue, &[]).unwrap(), device_y.to_ndarray(queue, &[]).unwrap()),
                (x.to_owned(), y)
            );
        }
        assert_eq!(whole, before);
    }
}

for_each_real! {
    fn a_million_rows_do_not_drift<T>(queue) {
        for features in [3, 12] {
            let x =
                random::<f64>(1_000_000, features, 1).mapv(|x| real::<T>(1000.0 + (x.abs() * 1e6).floor() % 9000.0));
            let truth: Vec<f64> = [3.0, 1.0, -5.0].into_iter().cycle().take(features).collect();
            let y = x.dot(&Array1::from(truth.clone()).mapv(real::<T>)) + real::<T>(2.0);
            let model = LinearRegression::new().fit(queue, &x, &y).unwrap();
            let truth = Array1::from(truth).insert_axis(Axis(1));
            assert!(relative_error(model.coefficients(), truth.view()) <= 4.0 * epsilon::<T>(), "{model:?}");
            // The intercept is what is left of terms near 10⁴.
            assert!((model.intercepts()[0].into_f64() - 2.0).abs() <= 1e5 * epsilon::<T>());
        }
    }
}

#[test]
fn workspace_is_bounded_for_host_data_larger_than_the_bound() {
    let x =
        Array2::from_shape_fn((2_400_000, 15), |(i, j)| ((i * (j + 3)) % (1009 + 2 * j)) as f64 + (i / 1000) as f64);
    let y = x.dot(&Array1::range(1.0, 16.0, 1.0)) + 5.0;
    for queue in queues() {
        let queue = strict(Context::builder().variant(queue.context().variant()));
        // Reversed rows cannot be read in place, so every device uploads them in batches.
        let (x, y) = (x.slice(s![..;-1, ..]), y.slice(s![..;-1]));
        let model = LinearRegression::new().fit(&queue, x, y).unwrap();
        assert!(
            relative_error(model.coefficients(), Array1::range(1.0, 16.0, 1.0).insert_axis(Axis(1)).view()) < 1e-13
        );
        let usage = queue.context().memory_usage();
        assert!(usage.live_bytes == 0 && usage.cached_bytes < 256 << 20, "{usage:?}");
        assert!(
            Zip::from(model.predict(&queue, x).unwrap().column(0)).and(y).all(|fitted, y| (fitted - y).abs() < 1e-7)
        );
    }
}

for_each_real! {
    fn small_singular_cases_give_the_minimum_norm_answer<T>(queue) {
        let tolerance = 32.0 * epsilon::<T>();
        let narrow = |a: Array2<f64>| a.mapv(real::<T>);
        let k = Array2::from_shape_fn((9, 1), |(i, _)| i as f64 + 1.0);
        let line = narrow(2.0 * &k + 1.0);
        assert_model(&fit(queue, &narrow(k.clone()), &line), 1, &[2.0], 1.0, tolerance);
        assert_model(&fit(queue, &narrow(concatenate![Axis(1), k, k]), &line), 1, &[1.0, 1.0], 1.0, tolerance);
        assert_model(
            &fit(queue, &narrow(concatenate![Axis(1), &k * 0.0 + 0.1, k]), &line),
            1,
            &[0.0, 2.0],
            1.0,
            tolerance,
        );
        let wide = narrow(array![[1.0, 0.0, 0.0], [0.0, 1.0, 0.0]]);
        assert_model(&fit(queue, &wide, &narrow(array![[1.0], [3.0]])), 1, &[-1.0, 1.0, 0.0], 2.0, tolerance);
        let (one_row, one_target) = (narrow(array![[3.0, 4.0]]), narrow(array![[50.0]]));
        assert_model(&fit(queue, &one_row, &one_target), 0, &[0.0, 0.0], 50.0, 0.0);
        let through_zero = LinearRegression::new().intercept(false);
        assert_model(&through_zero.fit(queue, &one_row, &one_target).unwrap(), 1, &[6.0, 8.0], 0.0, tolerance);

        // The data of a oneDAL test.
        let x = narrow(array![
            [-0.98912135, -0.36778665, 1.28792526, 0.19397442, 0.9202309],
            [0.57710379, -0.63646365, 0.54195222, -0.31659545, -0.32238912],
            [0.09716732, -1.52593041, 1.1921661, -0.67108968, 1.00026942],
        ]);
        let (y, tolerance) = (narrow(array![[0.13632112], [1.53203308], [-0.65996941]]), tolerance.max(1e-12));
        let free = [0.382174448554585, 0.273219678073835, 1.87135514846723, 0.634584686843546, -2.08473132787726];
        assert_model(&through_zero.fit(queue, &x, &y).unwrap(), 3, &free, 0.0, tolerance);
        let centred = [0.226429438050534, 0.656757012845352, -0.409640026061073, 0.291916399827014, -0.85383405330418];
        assert_model(&fit(queue, &x, &y), 2, &centred, 1.85851967511162, tolerance);
    }
}

for_each_real! {
    fn collinear_features_get_their_rank_and_the_shortest_solution<T>(queue) {
        for (seed, (rank, features)) in
            [(1, 2), (3, 4), (5, 9), (20, 22), (30, 70)].into_iter().cycle().take(20).enumerate()
        {
            // X = F·M has M's row space, and a solution inside that space is the shortest.
            let mixing = random::<T>(rank, features, seed as u64).mapv(|x| (x * real(2.0)).round() + real(0.5));
            let x = integers::<T>(300, rank, seed as u64).dot(&mixing);
            let truth =
                mixing.t().dot(&Array2::from_shape_fn((rank, 2), |(i, k)| real::<T>((i + k) as f64 % 3.0 - 0.5)));
            let model = fit(queue, &x, &(x.dot(&truth) + real::<T>(7.0)));
            assert_eq!((model.solver(), model.rank()), (Solver::Spectral, rank));
            let allowed = epsilon::<T>() + 16.0 * sums_epsilon() * model.condition().powi(2);
            assert!(
                relative_error(model.coefficients(), truth.mapv(T::into_f64).view()) <= allowed,
                "seed {seed}: {model:?}"
            );
        }
    }
}

for_each_real! {
    fn rescaling_or_shifting_a_column_changes_neither_rank_nor_predictions<T>(queue) {
        let free = integers::<T>(200, 4, 1);
        let collinear = concatenate![Axis(1), free, &free.slice(s![.., ..1]) + &free.slice(s![.., 1..2])];
        let y = noisy_targets(&free, 1);
        let far = T::max_value().powf(real(0.7)).log2().round().exp2();
        let changes = [
            (far, T::ZERO),
            (far.recip(), T::ZERO),
            (real(1e-8), T::ZERO),
            (T::ONE, (real::<T>(1e-3) / T::epsilon()).round()),
        ];
        for x in [free, collinear] {
            let expected = fit(queue, &x, &y).predict(queue, &x).unwrap().mapv(T::into_f64);
            for (column, (factor, offset)) in
                [0, 3].into_iter().flat_map(|column| changes.map(|change| (column, change)))
            {
                let mut changed = x.clone();
                changed.column_mut(column).mapv_inplace(|x| x * factor + offset);
                let model = fit(queue, &changed, &y);
                let error = relative_error(model.predict(queue, &changed).unwrap().view(), expected.view());
                assert!(
                    model.rank() == 4 && error <= 32.0 * epsilon::<T>(),
                    "{factor:e}·x{column} + {offset}: {model:?}, {error:e}"
                );
            }
        }
    }
}

for_each_real! {
    fn a_rare_value_far_outside_the_sampled_range_still_counts<T>(queue) {
        for rare in [T::max_value().powf(real(0.7)), T::max_value().powf(real(-0.7))] {
            let mut x = integers::<T>(50_000, 2, 1);
            x.column_mut(1).fill(T::ZERO);
            (x[(12_345, 1)], x[(23_456, 1)]) = (rare, -rare);
            let y = x.map_axis(Axis(1), |row| row[0] + real::<T>(1000.0) * (row[1] / rare)).insert_axis(Axis(1));
            let model = fit(queue, &x, &y);
            assert_eq!(model.rank(), 2);
            approx::assert_relative_eq!(
                (model.coefficients()[(1, 0)] * rare).into_f64(),
                1000.0,
                max_relative = 64.0 * epsilon::<T>()
            );
        }
    }
}

for_each_real! {
    fn either_solver_can_be_forced<T>(queue) {
        let x = random::<T>(100, 6, 1);
        let y = noisy_targets(&x, 2);
        for solver in [Solver::Cholesky, Solver::Spectral] {
            let model = LinearRegression::new().solver(solver).fit(queue, &x, &y).unwrap();
            assert_eq!((model.solver(), model.rank()), (solver, 6));
            assert_least_squares(&x, &y, &model, true);
        }
        let doubled = LinearRegression::new().solver(Solver::Cholesky).fit(queue, concatenate![Axis(1), x, x], &y);
        assert!(matches!(doubled, Err(Error::Collinear { .. })));
    }
}

#[test]
fn the_condition_estimate_is_within_a_third() {
    for (features, condition) in [(2, 1.0), (2, 30.0), (9, 1e3), (40, 1e5), (200, 1e4)] {
        // Cosines are orthogonal and centred. A sum and a difference of two of them have unit length and this
        // condition.
        let mut x = Array2::from_shape_fn((256, features), |(i, j)| {
            (std::f64::consts::PI * (i as f64 + 0.5) * (j + 1) as f64 / 256.0).cos()
        });
        let (first, second) = (x.column(0).to_owned(), &x.column(1) / condition);
        x.column_mut(0).assign(&(&first + &second));
        x.column_mut(1).assign(&(&first - &second));
        for solver in [Solver::Cholesky, Solver::Spectral] {
            let estimate = LinearRegression::new().solver(solver).fit(queue(), &x, x.column(0)).unwrap().condition();
            assert!(0.67 * condition <= estimate && estimate <= 1.01 * condition, "{estimate} for {condition}");
        }
    }
}

for_each_real! {
    fn predictions_and_scores_match_their_definitions<T>(queue) {
        let x = random::<T>(500, 7, 1);
        for (intercept, targets) in [(true, 3), (false, 3), (true, 6)] {
            let y = noisy_targets(&x, targets);
            let model = LinearRegression::new().intercept(intercept).fit(queue, &x, &y).unwrap();
            let predicted = model.predict(queue, &x).unwrap();
            for ((i, k), product) in exact_product(x.view(), model.coefficients()).indexed_iter() {
                product.plus(model.intercepts()[k], T::ONE).check(predicted[(i, k)], 8.0);
            }
            let (wide_y, squares) = (y.mapv(T::into_f64), |a: Array2<f64>| a.mapv(|x| x * x).sum_axis(Axis(0)));
            let unexplained = squares(&wide_y - predicted.mapv(T::into_f64));
            let centred = 1.0 - &unexplained / squares(&wide_y - wide_y.mean_axis(Axis(0)).unwrap());
            let own = if intercept { centred.clone() } else { 1.0 - unexplained / squares(wide_y) };
            let is_close =
                |a: Array1<f64>, b: Array1<f64>| (a - b).iter().all(|gap| gap.abs() <= 64.0 * epsilon::<T>());
            assert!(is_close(model.score(queue, &x, &y).unwrap(), centred) && is_close(model.r_squared(), own));
            assert_eq!(model.predict(queue, x.slice(s![..0, ..])).unwrap().dim(), (0, targets));
        }
        assert!(fit(queue, &x, &Array2::ones((500, 1))).r_squared()[0].is_nan());
    }
}

for_each_real! {
    fn a_fit_honours_its_dependencies_and_repeats_bit_for_bit<T>(queue) {
        let x = random::<T>(5000, 30, 1);
        let (y, source) = (noisy_targets(&x, 1), Matrix::from_ndarray(queue, &x).unwrap());
        let expected = LinearRegression::new().fit(queue, &source, &y).unwrap();
        let (mut late, gate) =
            (Matrix::from_ndarray(queue, &nans::<T>(5000, 30)).unwrap(), Gate::new(queue.context()).unwrap());
        let written = ops::copy(queue, &source, &mut late, &[gate.event()]).unwrap();
        let mut predictions = Matrix::zeros(queue, 5000, 1).unwrap();
        let predicted = expected.predict_into(queue, &late, &mut predictions, &[&written]).unwrap();
        assert!(!predicted.is_complete().unwrap());
        std::thread::spawn(|| (std::thread::sleep(std::time::Duration::from_millis(50)), gate.open()));
        let model = LinearRegression::new().fit_batch(queue, clflow::Batch::new(&late, &y).after(&[&written])).unwrap();
        assert_eq!(model.coefficients(), expected.coefficients());
        assert_eq!(predictions.to_ndarray(queue, &[&predicted]).unwrap(), expected.predict(queue, &x).unwrap());
    }
}

for_each_real! {
    fn bad_data_gets_an_error_that_says_what_is_wrong<T>(queue) {
        let (x, y) = (random::<T>(3000, 4, 1), random::<T>(3000, 2, 2));
        let message =
            |x: ArrayView2<T>, y: ArrayView2<T>| LinearRegression::new().fit(queue, x, y).unwrap_err().to_string();
        for (bad, row) in [(T::nan(), 0), (T::infinity(), 1717), (T::neg_infinity(), 2999)] {
            let (mut bad_x, mut bad_y) = (x.clone(), y.clone());
            (bad_x[(row, 2)], bad_y[(row, 1)]) = (bad, bad);
            assert!(
                message(bad_x.view(), y.view()).contains(&format!("X holds NaN or infinity at row {row}, column 2"))
            );
            assert!(
                message(x.view(), bad_y.view()).contains(&format!("y holds NaN or infinity at row {row}, column 1"))
            );
            assert!(matches!(fit(queue, &x, &y).score(queue, &bad_x, &y), Err(Error::NonFinite { .. })));
        }
        assert!(message(x.slice(s![..0, ..]), y.slice(s![..0, ..])).contains("no rows"));
        assert!(message(x.slice(s![1.., ..]), y.view()).contains("X has 2999 rows but y has 3000"));
        assert!(message(x.slice(s![.., ..0]), y.view()).contains("at least one"));
        let huge = T::max_value().powf(real(0.7));
        assert!(message((&x / huge).view(), (&y * huge).view()).contains("too large"));
        assert!(matches!(fit(queue, &x, &y).predict(queue, &y), Err(Error::Shape { .. })));
    }
}
