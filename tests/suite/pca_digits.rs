//! Principal components of features that are in unlike units, nearly collinear, or very many.

use clflow::ndarray::{Array1, Array2, Axis, array, s};
use clflow::{Batch, Batches, Error, Moments, Pca, PcaModel, Queue, Real, Team, TruncatedSvd};

use crate::support::*;

/// Columns of ±1 that are orthogonal and sum to zero.
fn signs(rows: usize, cols: usize) -> Array2<f64> {
    Array2::from_shape_fn((rows, cols), |(i, j)| if (i & (j + 1)).count_ones() % 2 == 0 { 1.0 } else { -1.0 })
}

/// Asserts that each variance has the digits that the model claims for it, and that those are at least `least`.
#[track_caller]
fn assert_digits<T: Real>(model: &PcaModel<T>, exact: &[f64], least: f64) {
    assert_eq!(model.digits().len(), exact.len());
    for ((found, digits), exact) in model.explained_variance().iter().zip(model.digits()).zip(exact) {
        let error = (found / exact - 1.0).abs();
        assert!(digits >= least && error <= 10.0_f64.powf(-digits), "{found:e} for {exact:e}, with {digits} digits");
    }
}

fn deviations<T: Real>(queue: &Queue, model: &PcaModel<T>, x: &Array2<T>) -> Array1<f64> {
    model.transform(queue, x).unwrap().mapv(T::into_f64).std_axis(Axis(0), 1.0)
}

/// The digits that a variance should have, of those that the device's sums hold.
fn most_digits<T: Real>() -> f64 {
    (-epsilon::<T>().log10()).min(-sums_epsilon().log10() - 3.0) - 0.1
}

for_each_real! {
    fn every_component_is_found_whatever_the_units_even_from_a_stream<T>(queue) {
        // Feature j is unit j times the sum of signs 0 to j, so variance j is that of unit j alone, but for the ratio
        // of the units squared.
        let (step, count) = if size_of::<T>() == 4 { (14, 3) } else { (40, 7) };
        let unit = |j: usize| 2.0_f64.powi(20 - step * j as i32);
        let mut sums = signs(256, count);
        sums.accumulate_axis_inplace(Axis(1), |before, own| *own += before);
        let order: Vec<usize> = (0..count).map(|j| (2 * j + 1) % count).collect();
        let x = (sums * Array1::from_shape_fn(count, unit)).select(Axis(1), &order).mapv(real::<T>);
        let exact: Vec<f64> = (0..count).map(|j| unit(j).powi(2) * 256.0 / 255.0).collect();

        let mut moments = Moments::new(queue, count, 0).unwrap();
        moments.partial_fit(queue, Batch::unlabelled(&x)).unwrap();
        let model = Pca::new().whiten(true).finalize(queue, &moments).unwrap();
        assert_digits(&model, &exact, most_digits::<T>() - 1.0);
        assert!(deviations(queue, &model, &x).iter().all(|it| (it - 1.0).abs() < 1e-3));
    }
}

for_each_real! {
    fn whitening_gives_each_real_component_a_deviation_of_one_and_noise_none<T>(queue) {
        let scales = if size_of::<T>() == 4 { array![5e6, 10.0, 0.01] } else { array![1e9, 50.0, 1.0, 0.01] };
        let mut x = (random::<f64>(2000, scales.len(), 1) * &scales).mapv(real::<T>);
        let total = &x.column(1) + &x.column(2);
        x.push_column(total.view()).unwrap();
        x.push_column(Array1::from_elem(2000, real(7.0)).view()).unwrap();
        let model = Pca::new().whiten(true).fit(queue, &x).unwrap();
        let (found, digits) = (deviations(queue, &model, &x), model.digits());
        assert!(found.slice(s![..scales.len()]).iter().all(|it| (it - 1.0).abs() < 1e-3), "{found} {digits}");
        assert_eq!((found.slice(s![-2..]), digits.slice(s![-2..])), (array![0.0, 0.0].view(), array![0.0, 0.0].view()));
    }
}

/// The data, a batch at a time, counting its passes.
struct Counted<'a, T>(Batches<'a, T>, usize);

impl<T: Real> clflow::BatchSource<T> for Counted<'_, T> {
    fn next(&mut self) -> clflow::Result<Option<Batch<'_, T>>> {
        let batch = self.0.next()?;
        self.1 += usize::from(batch.is_none());
        Ok(batch)
    }

    fn reset(&mut self) -> clflow::Result<bool> {
        self.0.reset()
    }
}

#[test]
fn a_second_pass_finds_what_collinear_features_hide_and_is_made_only_then_f64() {
    let exact = |gap: f64| [2.0, 2.0 * gap * gap].map(|variance| variance * 1024.0 / 1023.0);
    for queue in queues() {
        for (gap, passes) in [(0.125, 1), (2.0_f64.powi(-34), 2)] {
            let mut x = signs(1024, 2).dot(&array![[1.0, 1.0], [gap, -gap]]) + 3.0;
            x.push_row(array![f64::NAN, 1.0].view()).unwrap();
            let weights = Array1::from_shape_fn(1025, |i| if i < 1024 { 4.0 } else { 0.0 });
            let batch = || Batch::unlabelled(&x).weights(&weights);
            let mut source = Counted(Batches::split(&batch(), 300).unwrap(), 0);
            assert_digits(&Pca::new().fit_source(queue, &mut source).unwrap(), &exact(gap), 4.0);
            assert_eq!(source.1, passes);
            let team = Team::new(queue).with_queue(crate::support::queue());
            assert_digits(&Pca::new().fit_across(&team, &mut source).unwrap(), &exact(gap), 4.0);

            source.1 = 0;
            Pca::new().components(1).fit_source(queue, &mut source).unwrap();
            let mut moments = Moments::new(queue, 2, 0).unwrap();
            moments.partial_fit(queue, batch()).unwrap();
            assert_eq!((source.1, Pca::new().finalize(queue, &moments).unwrap().digits()[1] == 0.0), (1, passes == 2));
            assert_digits(&Pca::new().finalize_with(queue, &moments, batch()).unwrap(), &exact(gap), 4.0);
        }
    }
}

#[test]
#[cfg_attr(not(reference_data), ignore = "needs CLFLOW_REFERENCE_DATA")]
fn timestamps_do_not_hide_the_other_features_of_taxi_rides_f64() {
    let text = std::fs::read_to_string(reference("real/taxis-epoch.csv")).unwrap();
    let cells: Vec<f64> = text.lines().skip(1).flat_map(|line| line.split(',')).map(|it| it.parse().unwrap()).collect();
    let x = Array2::from_shape_vec((cells.len() / 6, 6), cells).unwrap();
    let model = Pca::new().fit(queue(), &x).unwrap();
    for (found, published) in model.explained_variance().slice(s![2..]).iter().zip([35.279, 2.2359, 1.5348, 0.89163]) {
        assert!((found / published - 1.0).abs() < 4e-5, "{found}");
    }
    assert!(model.digits().iter().all(|&digits| digits >= 7.0), "{}", model.digits());
}

for_each_real! {
    fn scaling_decomposes_the_correlations<T>(queue) {
        let x = (signs(256, 2).dot(&array![[5000.0, 3.0 / 1024.0, 0.0], [0.0, 4.0 / 1024.0, 0.0]]) + 2.0).mapv(real::<T>);
        for options in [Pca::new(), Pca::new().randomised(1)] {
            let model = options.components(2).scale(true).fit(queue, &x).unwrap();
            assert_digits(&model, &[1.6, 0.4], most_digits::<T>() - 1.0);
            let root = (256.0_f64 / 255.0).sqrt();
            let gaps = model.scales() / array![5000.0 * root, 5.0 / 1024.0 * root, 1.0] - 1.0;
            assert!(gaps.iter().all(|gap| gap.abs() < 1e-6));
            let back = model.inverse_transform(queue, model.transform(queue, &x).unwrap()).unwrap();
            assert!(back.iter().zip(&x).all(|(&back, &x)| (back / x - T::ONE).abs() < real(1e-5)));
        }
    }
}

/// 64 rows of `features`, a multiple of 64, whose variances halve from one component to the next.
fn wide<T: Real>(features: usize) -> (Array2<T>, Vec<f64>) {
    let deviations = Array1::from_shape_fn(40, |c| 0.5_f64.powi(c as i32 / 2) * if c % 2 == 0 { 1.0 } else { 0.75 });
    let x = (signs(64, 40) * &deviations).dot(&signs(features, 40).t());
    (x.mapv(real), deviations.iter().map(|it| it * it * features as f64 * 64.0 / 63.0).collect())
}

for_each_real! {
    fn the_randomised_solver_agrees_with_the_exact_one<T>(queue) {
        let x = wide::<T>(192).0 + real::<T>(2.0);
        let pairs = [
            [Pca::new().components(3), Pca::new().components(3).randomised(5)].map(|it| it.whiten(true).fit(queue, &x)),
            [TruncatedSvd::new(3), TruncatedSvd::new(3).randomised(5)].map(|it| it.fit(queue, &x)),
        ];
        for both in pairs {
            let [exact, found] = both.map(Result::unwrap).map(|model| {
                let figures = [model.singular_values(), model.explained_variance(), model.explained_variance_ratio()];
                let (noise, z) = (model.noise_variance().max(0.0), model.transform(queue, &x).unwrap());
                figures.into_iter().flatten().chain([noise]).chain(z.mapv(|z| z.abs().into_f64())).collect::<Array1<f64>>()
            });
            assert!(exact.iter().zip(&found).all(|(a, b)| (a - b).abs() < 1e-3 * a.max(1.0)), "{exact} {found}");
        }
    }
}

#[test]
fn data_whose_square_fits_no_memory_takes_the_randomised_solver() {
    let (x, exact) = wide::<f32>(1 << 18);
    let model = Pca::new().components(3).fit(queue(), &x).unwrap();
    assert!(model.explained_variance().iter().zip(exact).all(|(found, exact)| (found / exact - 1.0).abs() < 1e-4));
    assert!(matches!(Pca::new().fit(queue(), &x), Err(Error::OutOfMemory { .. })));
}

#[test]
fn the_randomised_solver_says_what_it_needs() {
    let (options, mut x) = (Pca::new().randomised(0), random::<f32>(9, 4, 1));
    let refusal = |options: Pca, x: &Array2<f32>| options.fit(queue(), x).unwrap_err().to_string();
    assert!(refusal(options.clone(), &x).contains("a count of components"));
    assert!(refusal(options.clone().components(5), &x).contains("1 to 4"));
    x[(3, 1)] = f32::NAN;
    assert!(refusal(options.components(1), &x).contains("NaN"));
}
