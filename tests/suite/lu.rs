//! getrf and what follows from it.

use clflow::lapack::{self, Norm, Trans};
use clflow::ndarray::{Array2, array};
use clflow::{Error, Event, Matrix, Queue, Real, Scalar, Vector};

use crate::kinds::*;
use crate::support::*;

struct Factors<T> {
    lu: Guarded<T>,
    pivots: Vector<i32>,
    outcome: clflow::Result<()>,
    done: Event,
}

fn factor<T: Real>(queue: &Queue, a: &Array2<T>, by_rows: bool) -> Factors<T> {
    let (mut lu, mut info) = (Guarded::new(queue, a, by_rows), Scalar::new(queue, 99).unwrap());
    let mut pivots = Vector::zeros(queue, a.nrows().min(a.ncols())).unwrap();
    let done = lapack::getrf(queue, lu.view_mut(), &mut pivots, &mut info, &[]).unwrap();
    Factors { outcome: lapack::check(queue, &info, &[&done]), lu, pivots, done }
}

fn number<T: Real>(queue: &Queue, find: impl FnOnce(&mut Scalar<T>) -> clflow::Result<Event>) -> Scalar<T> {
    let mut out = nan_scalar(queue);
    find(&mut out).unwrap().wait().unwrap();
    out
}

fn read<T: Real>(queue: &Queue, find: impl FnOnce(&mut Scalar<T>) -> clflow::Result<Event>) -> f64 {
    number(queue, find).get(queue, &[]).unwrap().into_f64()
}

fn norm_of<T: Real>(queue: &Queue, norm: Norm, a: &Array2<T>) -> Scalar<T> {
    number(queue, |out| lapack::lange(queue, norm, Matrix::from_ndarray(queue, a)?, out, &[]))
}

for_each_real! {
    fn the_factors_of_every_kind_multiply_back<T>(queue) {
        let tall = [(1025, 19), (2049, 11), (4097, 9), (8200, 35), (5, 0), (0, 5), (9, 300), (300, 40)];
        let many = [squares(&around(&[8, 32, 64, 256])), tall.to_vec(), vec![(530, 521)]].concat();
        for (case, (kind, shape)) in cases(&[(2, 2), (45, 45), (50, 21), (21, 50)], &many).into_iter().enumerate() {
            let a = kind.make::<T>(shape);
            let Factors { lu, pivots, outcome, done } = factor(queue, &a, case % 3 == 0);
            let (lu, pivots) = (lu.read(queue, &done), pivots.to_ndarray(queue, &[]).unwrap().to_vec());
            assert_restores(&format!("{kind:?} {shape:?}"), &a, lu_product(&lu, &pivots));
            match (lu.diag().iter().position(|&x| x == T::ZERO), outcome) {
                (None, outcome) => outcome.unwrap(),
                (Some(first), outcome) => assert!(matches!(outcome, Err(Error::Singular { pivot, .. }) if pivot == first)),
            }
        }
    }
}

for_each_real! {
    fn the_factors_solve_invert_and_estimate_the_condition<T>(queue) {
        let singular = [Kind::HalfRank, Kind::Ones, Kind::ZeroColumns, Kind::Zero];
        for (kind, (n, _)) in cases(&[(3, 3), (70, 70)], &squares(&[0, 1, 300])) {
            if singular.contains(&kind) {
                continue;
            }
            let (a, what) = (kind.make::<T>((n, n)), format!("{kind:?} {n}"));
            let Factors { mut lu, pivots, outcome, .. } = factor(queue, &a, n % 2 == 1);
            outcome.unwrap();
            for (trans, a) in [(Trans::No, a.view()), (Trans::Yes, a.t())] {
                let b = a.dot(&random::<T>(n, 11, 2));
                let mut x = Guarded::new(queue, &b, trans == Trans::Yes);
                let solved = lapack::getrs(queue, trans, lu.view(), &pivots, x.view_mut(), &[]).unwrap();
                assert_solves(&what, a, &x.read(queue, &solved), &b);
            }
            let norm = norm_of(queue, Norm::One, &a);
            let estimate = read(queue, |out| lapack::gecon(queue, lu.view(), &norm, out, &[]));
            let inverted = lapack::getri(queue, lu.view_mut(), &pivots, &[]).unwrap();
            let (a, inverse) = (wide(&a), wide(&lu.read(queue, &inverted)));
            let condition = if n == 0 { 1.0 } else { norm_one(a.view()) * norm_one(inverse.view()) };
            assert_ratio::<T>(&what, norm_one((inverse.dot(&a) - Array2::<f64>::eye(n)).view()), condition, n);
            assert!((0.99..3.0).contains(&(estimate * condition)), "{what}: {estimate:e} for {condition:e}");
        }
    }
}

for_each_real! {
    fn wilkinsons_matrix_is_factored_as_lapack_does_and_its_growth_is_reported<T>(queue) {
        let n = 100;
        let entry = |(i, j)| if i == j || j == n - 1 { 1.0 } else { -f64::from(i > j) };
        let a = Array2::from_shape_fn((n, n), entry).mapv(real::<T>);
        let Factors { lu, pivots, .. } = factor(queue, &a, false);
        assert_eq!(pivots.to_ndarray(queue, &[]).unwrap().to_vec(), (0..n as i32).collect::<Vec<_>>());
        let largest = norm_of(queue, Norm::Largest, &a);
        let growth = read(queue, |out| lapack::lu_growth(queue, lu.view(), &largest, out, &[]));
        assert!((growth / 2.0_f64.powi(99) - 1.0).abs() <= 100.0 * epsilon::<T>(), "{growth:e}");
    }
}

for_each_real! {
    fn the_determinant_keeps_its_sign_and_its_range<T>(queue) {
        let huge = T::max_value().into_f64().sqrt() * 4.0;
        let diagonal = |entries: &[f64]| Array2::from_diag(&clflow::ndarray::arr1(entries));
        for (a, sign, logarithm) in [
            (array![[0.0, 2.0, 0.0], [3.0, 0.0, 0.0], [0.0, 1.0, 5.0]], -1.0, 30.0_f64.ln()),
            (diagonal(&[huge, huge, -1.0 / huge, 1.0 / huge]), -1.0, 0.0),
            (diagonal(&[huge; 40]), 1.0, 40.0 * huge.ln()),
            (array![[3.0, 7.0], [3.0, 7.0]], 0.0, f64::NEG_INFINITY),
            (diagonal(&[]), 1.0, 0.0),
        ] {
            let (Factors { lu, pivots, .. }, mut found) = (factor(queue, &a.mapv(real::<T>), true), nan_scalar(queue));
            let whole = read(queue, |out| lapack::determinant(queue, lu.view(), &pivots, out, &[]));
            let log = read(queue, |out| lapack::signed_log_determinant(queue, lu.view(), &pivots, &mut found, out, &[]));
            let is_near = |x: f64, y: f64| x == y || (x - y).abs() <= 8.0 * epsilon::<T>() * (1.0 + y.abs());
            assert_eq!(found.get(queue, &[]).unwrap().into_f64(), sign);
            assert!(is_near(log, logarithm) && is_near(whole, real::<T>(sign * logarithm.exp()).into_f64()), "{whole} {log}");
        }
    }
}

for_each_real! {
    fn a_singular_or_non_finite_matrix_says_so<T>(queue) {
        let mut a = random::<T>(70, 70, 1);
        a.column_mut(41).fill(T::ZERO);
        let Factors { lu, outcome, .. } = factor(queue, &a, false);
        assert!(matches!(outcome, Err(Error::Singular { pivot: 41, .. })));
        let norm = norm_of(queue, Norm::One, &a);
        assert_eq!(read(queue, |out| lapack::gecon(queue, lu.view(), &norm, out, &[])), 0.0);
        for (shape, at, bad) in [((70, 70), (69, 0), T::nan()), ((9, 70), (2, 60), T::infinity()), ((9, 9), (0, 0), T::nan())] {
            let mut a = random::<T>(shape.0, shape.1, 2);
            a[at] = bad;
            let Factors { outcome, pivots, .. } = factor(queue, &a, false);
            assert!(matches!(outcome, Err(Error::NonFinite { .. })));
            assert!(pivots.to_ndarray(queue, &[]).unwrap().iter().all(|&row| (row as usize) < shape.0));
        }
    }
}

for_each_real! {
    fn pivots_that_name_no_row_move_nothing<T>(queue) {
        let (identity, b) = (Matrix::<T>::identity(queue, 3).unwrap(), random::<T>(3, 2, 1));
        let (pivots, mut x) = (Vector::from_ndarray(queue, &[-1, 3, i32::MAX]).unwrap(), Guarded::new(queue, &b, false));
        let solved = lapack::getrs(queue, Trans::No, &identity, &pivots, x.view_mut(), &[]).unwrap();
        assert_same(&x.read(queue, &solved), &b);
    }
}

for_each_real! {
    fn each_norm_has_its_value<T>(queue) {
        let unit = T::max_value().into_f64().sqrt().log2().round().exp2();
        let a = (array![[1.0, -2.0, 2.0], [0.0, 6.0, -2.0]] * unit).mapv(real::<T>);
        let norms = [Norm::One, Norm::Infinity, Norm::Frobenius, Norm::Largest, Norm::MinusOne, Norm::MinusInfinity, Norm::Two, Norm::MinusTwo];
        let [two, minus_two] = [1.0, -1.0].map(|sign| ((49.0 + sign * 1985.0_f64.sqrt()) / 2.0).sqrt());
        for (norm, expected) in norms.into_iter().zip([8.0, 8.0, 7.0, 6.0, 1.0, 5.0, two, minus_two]) {
            let of = |a: &Array2<T>| norm_of(queue, norm, a).get(queue, &[]).unwrap().into_f64();
            assert!((of(&a) / unit - expected).abs() <= 16.0 * epsilon::<T>(), "{norm:?}");
            assert!(of(&array![[T::ONE, T::nan()]]).is_nan() && of(&nans(0, 2)) == 0.0 && of(&nans(2, 0)) == 0.0);
        }
    }
}
