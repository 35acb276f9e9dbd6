//! syevd, judged by residual and orthogonality in units of n·ε.

use clflow::ndarray::{Array1, Array2, Axis, array};
use clflow::{DeviceKind, Error, Hazards, Queue, Real, Scalar, Uplo, Variant, lapack};

use crate::support::*;

const LIMIT: f64 = 20.0;

struct Eigen<T> {
    values: Array1<T>,
    vectors: Array2<T>,
    /// From the values-only routine.
    values_alone: Array1<T>,
    outcome: clflow::Result<()>,
}

fn decompose<T: Real>(queue: &Queue, a: &Array2<T>, (uplo, by_rows): (Uplo, bool)) -> Eigen<T> {
    let mut vectors = Guarded::new(queue, &triangle(uplo, a, T::nan()), by_rows);
    let (mut values, mut info) = (Guarded::new(queue, &nans(a.nrows(), 2), by_rows), Scalar::new(queue, 99).unwrap());
    let alone =
        lapack::syevd_values(queue, uplo, vectors.view(), values.view_mut().col(1).unwrap(), &mut info, &[]).unwrap();
    let first_outcome = lapack::check(queue, &info, &[&alone]);
    let done =
        lapack::syevd(queue, uplo, vectors.view_mut(), values.view_mut().col(0).unwrap(), &mut info, &[]).unwrap();
    let (outcome, values) = (lapack::check(queue, &info, &[&done]), values.read(queue, &done));
    assert_eq!(outcome.is_ok(), first_outcome.is_ok());
    let column = |j| values.column(j).to_owned();
    Eigen { values: column(0), values_alone: column(1), vectors: vectors.read(queue, &done), outcome }
}

fn one_norm(a: &Array2<f64>) -> f64 {
    assert!(a.iter().all(|x| x.is_finite()));
    a.mapv(f64::abs).sum_axis(Axis(0)).fold(0.0, |largest, &sum| sum.max(largest))
}

/// Checks `a`'s decomposition, and its values against `expected` if they are known.
///
/// The residuals are formed in f64, whose own rounding adds well under one unit of n·ε to a limit of twenty.
#[track_caller]
fn check<T: Real>(queue: &Queue, name: &str, a: &Array2<T>, layout: (Uplo, bool), expected: Option<&Array1<f64>>) {
    let eigen = decompose(queue, a, layout);
    eigen.outcome.unwrap();
    let (n, size) = (a.nrows(), a.fold(f64::MIN_POSITIVE, |size, x| size.max(x.into_f64().abs())));
    let unit = n.max(1) as f64 * epsilon::<T>();
    let at_unit_size = |x: T| x.into_f64() / size;
    let (a, values, v) = (a.mapv(at_unit_size), eigen.values.mapv(at_unit_size), eigen.vectors.mapv(T::into_f64));

    let residual = one_norm(&(a.dot(&v) - &v * &values)) / (one_norm(&a).max(1.0) * unit);
    let orthogonality = one_norm(&(v.t().dot(&v) - Array2::<f64>::eye(n))) / unit;
    assert!(
        residual < LIMIT && orthogonality < LIMIT,
        "{name}, n = {n}: residual {residual}, orthogonality {orthogonality}"
    );

    let two_norm = values.fold(0.0, |norm, x| x.abs().max(norm));
    for other in [eigen.values_alone.mapv(at_unit_size)].into_iter().chain(expected.map(|values| values / size)) {
        assert!(values.iter().is_sorted() && other.iter().is_sorted(), "{name}: the values do not ascend");
        assert!(
            (&values - &other).iter().all(|gap| gap.abs() <= LIMIT * unit * two_norm),
            "{name}: {values} but {other}"
        );
    }
}

/// `Q·A·Qᵀ` for a product Q of random reflectors.
fn rotated(mut a: Array2<f64>) -> Array2<f64> {
    for seed in 0..3 {
        let v = random::<f64>(a.nrows(), 1, seed);
        let twice_projected = &v * (2.0 / v.mapv(|x| x * x).sum());
        a = &a - &twice_projected.dot(&v.t().dot(&a));
        a = &a - &a.dot(&v).dot(&twice_projected.t());
    }
    (&a + &a.t()) / 2.0
}

for_each_real! {
    fn random_matrices_decompose_in_every_layout<T>(queue) {
        for n in around(&[3, 32, 64, 128]) {
            let half = random::<T>(n, n, 1);
            triangles().for_each(|layout| check(queue, "random", &(&half + &half.t()), layout, None));
        }
    }
}

for_each_real! {
    fn a_matrix_that_is_shared_among_all_cores_decomposes<T>(queue) {
        let half = random::<T>(523, 523, 1);
        check(queue, "random", &(&half + &half.t()), (Uplo::Lower, false), None);
    }
}

for_each_real! {
    fn awkward_spectra_decompose<T>(queue) {
        type Spectrum = fn(f64) -> f64;
        let spectra: [(&str, Spectrum); 6] = [
            ("zero", |_| 0.0),
            ("identity", |_| 1.0),
            ("descending", |i| -i),
            ("low rank", |i| f64::from(i < 2.0)),
            ("graded", |i| 0.5_f64.powf(i)),
            ("clustered", |i| (i / 10.0).floor() + 1e-6 * (i % 10.0).powi(-3).min(1.0)),
        ];
        for (n, (name, spectrum)) in [33, 65, 130].into_iter().flat_map(|n| spectra.map(|spectrum| (n, spectrum))) {
            let mut values: Vec<f64> = (0..n).map(|i| spectrum(f64::from(i))).collect();
            let diagonal = Array2::from_diag(&Array1::from(values.clone()));
            values.sort_by(f64::total_cmp);
            for a in [rotated(diagonal.clone()), diagonal] {
                check(queue, name, &a.mapv(real::<T>), (Uplo::Lower, false), Some(&Array1::from(values.clone())));
            }
        }
        for n in [9, 193, 257] {
            let descending = Array2::from_diag(&Array1::range(0.0, -f64::from(n), -1.0));
            check(queue, "descending", &descending.mapv(real::<T>), (Uplo::Lower, false), None);
        }
        let outer = array![[1.0, 2.0, 2.0], [2.0, 4.0, 4.0], [2.0, 4.0, 4.0]];
        check(queue, "outer product", &outer.mapv(real::<T>), (Uplo::Upper, true), Some(&array![0.0, 0.0, 9.0]));
    }
}

for_each_real! {
    fn matrices_at_either_end_of_the_range_decompose<T>(queue) {
        for size in [T::max_value() / real(16.0), T::min_positive_value() / T::epsilon()] {
            check(queue, "scaled", &positive_definite::<T>(40, 1).mapv(|x| x * size), (Uplo::Lower, false), None);
        }
    }
}

for_each_real! {
    fn nan_and_infinity_end_in_an_error<T>(queue) {
        for bad in [T::nan(), T::infinity()] {
            let mut a = positive_definite::<T>(40, 1);
            a[(30, 7)] = bad;
            let eigen = decompose(queue, &a, (Uplo::Lower, false));
            assert!(matches!(eigen.outcome, Err(Error::NonFinite { .. })));
            assert!(eigen.values.iter().chain(&eigen.values_alone).all(|x| x.is_nan()));
        }
    }
}

/// Each matrix of the reference collection at unit norm, so that f32 can hold it, with its eigenvalues.
fn tridiagonal_collection() -> Vec<(String, Array2<f64>, Array1<f64>)> {
    let read = |file: String| std::fs::read_to_string(reference("tridiagonal").join(file)).unwrap();
    let numbers = |file| read(file).split_whitespace().skip(1).map(|word| word.parse().unwrap()).collect::<Vec<f64>>();
    let index: serde_json::Map<_, _> = serde_json::from_str(&read("index.json".into())).unwrap();
    assert_eq!(index.len(), 26);
    let load = |(name, facts): (String, serde_json::Value)| {
        let (rows, values) = (numbers(format!("{name}.dat")), Array1::from(numbers(format!("{name}.eig"))));
        let scale = facts["norm2"].as_f64().unwrap().log2().round().exp2();
        let entry =
            |(i, j): (usize, usize)| if i.abs_diff(j) < 2 { rows[3 * i.min(j) + 1 + i.abs_diff(j)] } else { 0.0 };
        (name, Array2::from_shape_fn((values.len(), values.len()), entry) / scale, values / scale)
    };
    index.into_iter().map(load).collect()
}

for_each_real! {
    #[cfg_attr(not(reference_data), ignore = "needs CLFLOW_REFERENCE_DATA")]
    fn the_tridiagonal_collection_decomposes_as_it_is_and_rotated_to_dense<T>(queue) {
        // A CPU takes minutes to emulate a GPU on the largest. A GPU runs them all, in every variant.
        let context = queue.context();
        let is_emulated = context.device().kind() == DeviceKind::Cpu && context.variant() != Variant::Cpu;
        let chosen = tridiagonal_collection().into_iter().filter(|it| !is_emulated || it.1.nrows() < 400);
        // The CPU's kernels keep only a few of a GPU's threads busy, for seconds, so the matrices go side by side.
        std::thread::scope(|scope| {
            for (name, t, values) in chosen {
                let own = Queue::builder(context).hazards(Hazards::Report).build();
                scope.spawn(move || {
                    for a in [rotated(t.clone()), t] {
                        check(&own, &name, &a.mapv(real::<T>), (Uplo::Lower, false), Some(&values));
                    }
                });
            }
        });
    }
}
