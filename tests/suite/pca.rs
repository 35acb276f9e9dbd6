//! Principal components, on data whose decomposition is known. The Python tests compare them with scikit-learn's.

use clflow::ndarray::{Array1, Array2, Axis, array, concatenate, s};
use clflow::{Batch, Batches, Error, Gate, Matrix, Moments, Pca, PcaModel, Real, TruncatedSvd};

use crate::support::*;

/// Rows of a Hadamard matrix: orthogonal, of length √n, and but for the first summing to zero.
fn hadamard(n: usize) -> Array2<f64> {
    Array2::from_shape_fn((n, n), |(i, j)| if (i & j).count_ones() % 2 == 0 { 1.0 } else { -1.0 })
}

/// 256 rows that are exact in f32, their components, and their deviations about zero with no degree of freedom taken.
fn known() -> (Array2<f64>, Array2<f64>, Array1<f64>) {
    // A reflection with entries in sixteenths. Its diagonal is positive, and the largest of each row.
    let v = Array1::from_shape_fn(32, |j| if j % 3 == 0 { -1.0 } else { 1.0 }).insert_axis(Axis(1));
    let components = Array2::eye(32) - v.dot(&v.t()) / 16.0;
    let deviations = Array1::from_shape_fn(32, |c| (32 - c) as f64);
    ((&hadamard(256).slice(s![.., 1..33]) * &deviations).dot(&components), components, deviations)
}

#[track_caller]
fn assert_near<'a, T: Real>(
    found: impl IntoIterator<Item = &'a T>,
    expected: impl IntoIterator<Item = &'a f64>,
    tolerance: f64,
) {
    let (found, expected) =
        (Array1::from_iter(found.into_iter().map(|x| x.into_f64())), Array1::from_iter(expected.into_iter().copied()));
    let size = expected.fold(0.0, |size, x| x.abs().max(size));
    assert!((&found - &expected).iter().all(|gap| gap.abs() <= tolerance * size), "{found} is not {expected}");
}

/// The eigenvectors' error is about ε·‖A‖ over the gap between eigenvalues, 1024 to 3, on top of rounding to `T`.
fn tolerance<T: Real>() -> f64 {
    8.0 * epsilon::<T>() + 1024.0 * sums_epsilon()
}

for_each_real! {
    fn the_known_components_are_found_far_from_the_origin_and_at_any_scale<T>(queue) {
        let (x, components, deviations) = known();
        let extreme = if size_of::<T>() == 4 { 90 } else { 900 };
        for scale in [-extreme, 0, extreme].map(|exponent| 2.0_f64.powi(exponent)) {
            let data = x.mapv(|x| real::<T>((x + 50_000.0) * scale));
            let model = Pca::new().components(5).fit(queue, &data).unwrap();
            assert_near(model.components(), components.slice(s![..5, ..]), tolerance::<T>());
            assert_near(model.mean(), &[50_000.0 * scale; 32], epsilon::<T>());
            assert_near(&model.singular_values(), &(&deviations.slice(s![..5]) * 16.0 * scale), tolerance::<T>());
            let squares = deviations.mapv(|d| d * d);
            assert_near(
                &model.explained_variance_ratio(),
                &(&squares.slice(s![..5]) / squares.sum()),
                tolerance::<T>(),
            );
            if scale == 1.0 {
                assert_near(&model.explained_variance(), &(&squares.slice(s![..5]) * 256.0 / 255.0), tolerance::<T>());
                assert_near(
                    [&model.noise_variance()],
                    [&(squares.slice(s![5..]).mean().unwrap() * 256.0 / 255.0)],
                    tolerance::<T>(),
                );
            }
            assert_near(
                &model.transform(queue, &data).unwrap(),
                &(x.dot(&components.slice(s![..5, ..]).t()) * scale),
                tolerance::<T>(),
            );
        }
    }
}

for_each_real! {
    fn whitened_coordinates_have_unit_variance_and_go_back_on_the_device_behind_a_gate<T>(queue) {
        let x = known().0 + 3.0;
        let model = Pca::new().whiten(true).fit(queue, x.mapv(real::<T>)).unwrap();
        let data = Guarded::new(queue, &x.mapv(real), true);
        let (mut z, mut back) = (Guarded::new(queue, &nans(256, 32), false), Guarded::new(queue, &nans(256, 32), true));
        let gate = Gate::new(queue.context()).unwrap();
        let there = model.transform_into(queue, data.view(), z.view_mut(), &[gate.event()]).unwrap();
        let returned = model.inverse_transform_into(queue, z.view(), back.view_mut(), &[&there]).unwrap();
        assert!(!there.is_complete().unwrap());
        gate.open();
        assert_near(&back.read(queue, &returned), &x, tolerance::<T>());
        let z = z.read(queue, &there).mapv(T::into_f64);
        assert_near(&(z.t().dot(&z) / 255.0), &Array2::eye(32), 32.0 * tolerance::<T>());
    }
}

for_each_real! {
    fn streams_merges_and_weights_give_the_fit_of_the_rows_they_stand_for<T>(queue) {
        let (x, components, _) = known();
        let (x, options) = (x.mapv(real::<T>), Pca::new().explaining(0.5));
        let whole = options.fit(queue, Matrix::from_ndarray(queue, &x).unwrap()).unwrap();
        // The first 6 squares make 46% of the total, and 7 make 52%.
        assert_eq!(whole.components().nrows(), 7);

        let streamed = options.fit_source(queue, &mut Batches::split(&Batch::unlabelled(&x), 37).unwrap()).unwrap();
        let mut parts = [x.slice(s![..1, ..]), x.slice(s![1.., ..])].map(|part| {
            let mut moments = Moments::new(queue, 32, 1).unwrap();
            moments.partial_fit(queue, Batch::new(&part, &part.column(0))).unwrap();
            moments
        });
        let other = parts[1].clone();
        parts[0].merge(queue, &other, &[]).unwrap();
        let padded = concatenate![Axis(0), x, nans(3, 32)];
        let weights = Array1::from_shape_fn(259, |i| real(if i < 256 { 4.0 } else { 0.0 }));
        let weighted = options.fit_batch(queue, Batch::unlabelled(&padded).weights(&weights)).unwrap();
        for model in [streamed, options.finalize(queue, &parts[0]).unwrap(), weighted] {
            assert_near(model.components(), components.slice(s![..7, ..]), tolerance::<T>());
            assert_near(&model.explained_variance(), &whole.explained_variance(), tolerance::<T>());
        }
    }
}

for_each_real! {
    fn a_truncated_svd_leaves_the_mean_in_and_reports_the_variance_about_it<T>(queue) {
        let (x, components, _) = known();
        let x = x + &components.row(2) * 40.0;
        let model = TruncatedSvd::new(2).fit(queue, x.mapv(real::<T>)).unwrap();
        assert_near(model.components(), &components.select(Axis(0), &[2, 0]), tolerance::<T>());
        assert_near(&model.singular_values(), &[16.0 * 50.0, 16.0 * 32.0], tolerance::<T>());
        assert_near(&model.explained_variance(), &[900.0, 1024.0], tolerance::<T>());
        assert_near(&model.explained_variance_ratio(), &[900.0 / 11440.0, 1024.0 / 11440.0], tolerance::<T>());
        assert!(model.mean().iter().all(|&mean| mean == T::ZERO) && !model.is_centred());
    }
}

#[test]
fn degenerate_data_gives_finite_coordinates_and_bad_requests_name_their_cause() {
    let (queue, x) = (queue(), array![[1.0, 5.0, 2.0], [3.0, 5.0, 2.0]]);
    for data in [x.clone(), Array2::ones((4, 3))] {
        let model = Pca::new().whiten(true).fit(queue, &data).unwrap();
        assert_eq!(model.components().nrows(), data.nrows().min(3));
        assert!(model.transform(queue, &data).unwrap().iter().all(|z: &f64| z.is_finite()));
    }
    let refusal = |options: Pca, x: Array2<f64>| options.fit(queue, x).unwrap_err().to_string();
    assert!(refusal(Pca::new().components(0), x.clone()).contains("1 to 3"));
    assert!(refusal(Pca::new().components(3), x.clone()).contains("only 2 rows"));
    assert!(refusal(Pca::new().explaining(f64::NAN), x.clone()).contains("between 0 and 1"));
    assert!(refusal(Pca::new(), array![[1.0, 2.0]]).contains("1 row"));
    assert!(refusal(Pca::new(), Array2::zeros((0, 2))).contains("no rows"));
    assert!(refusal(Pca::new(), Array2::zeros((2, 0))).contains("no columns"));
    assert!(refusal(Pca::new(), array![[1.0, 2.0], [3.0, f64::INFINITY]]).contains("row 1, column 1"));
    let model = Pca::new().components(1).fit(queue, &x).unwrap();
    assert!(model.inverse_transform(queue, &x).unwrap_err().to_string().contains("1 components"));
}

/// Format 1 has a whitened first component of u = 1 + (15, −15, 0.8, −0.8) and v = 2 + (20, −20, −0.6, 0.6). Format 2
/// has both whitened components of u = (1, 2, 3) and v = 20·u, scaled.
#[test]
fn files_of_each_format_still_open() {
    let (bytes, folder) = (include_bytes!("../fixtures/pca-v1.clflow"), tempfile::tempdir().unwrap());
    PcaModel::<f64>::from_bytes(bytes).unwrap().save(folder.path().join("model")).unwrap();
    let model = PcaModel::<f64>::load(folder.path().join("model")).unwrap();
    assert_eq!(model.feature_names().unwrap(), ["u", "v"].map(String::from));
    assert!(model.scales().iter().all(|&scale| scale == 1.0) && model.digits()[0] > 14.0);
    assert_near(&model.transform(queue(), array![[4.0, 6.0]]).unwrap(), &[5.0 / (1250.0_f64 / 3.0).sqrt()], 1e-14);
    let scaled = PcaModel::<f64>::from_bytes(include_bytes!("../fixtures/pca-v2.clflow")).unwrap();
    assert_eq!(scaled.to_bytes(), include_bytes!("../fixtures/pca-v2.clflow"));
    assert_near(&scaled.scales(), &[1.0, 20.0], 1e-14);
    assert_near(&scaled.transform(queue(), array![[3.0, 60.0]]).unwrap(), &[1.0, 0.0], 1e-14);
    assert!(scaled.digits()[0] > 14.0 && scaled.digits()[1] == 0.0);
    for length in 0..bytes.len() {
        assert!(matches!(PcaModel::<f64>::from_bytes(&bytes[..length]), Err(Error::InvalidArgument { .. })));
    }
}
