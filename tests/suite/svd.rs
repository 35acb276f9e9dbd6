//! The singular value decomposition, least squares and the pseudoinverse.

use clflow::ndarray::{Array2, array, s};
use clflow::{Error, Queue, Real, Scalar, Vector, lapack};

use crate::kinds::*;
use crate::oracle;
use crate::support::*;

/// Checks the decomposition and the values alone, and gives the values.
#[track_caller]
fn decompose<T: Real>(
    queue: &Queue,
    what: &str,
    a: &Array2<T>,
    is_full: bool,
    by_rows: bool,
) -> clflow::Result<Vec<T>> {
    let ((rows, cols), k, mut info) = (a.dim(), a.nrows().min(a.ncols()), Scalar::new(queue, 99)?);
    let (given, mut values) = (Guarded::new(queue, a, by_rows), Vector::zeros(queue, k)?);
    let vectors = if is_full { [nans(rows, rows), nans(cols, cols)] } else { [nans(rows, k), nans(k, cols)] };
    let [mut u, mut vt] = vectors.map(|it| Guarded::new(queue, &it, by_rows));
    let done = lapack::svd(queue, given.view(), u.view_mut(), &mut values, vt.view_mut(), &mut info, &[])?;
    let found = values.to_ndarray(queue, &[&done])?.to_vec();
    lapack::check(queue, &info, &[&done]).inspect_err(|_| assert!(found.iter().all(|x| x.is_nan())))?;
    assert_svd(what, a, &u.read(queue, &done), &found, &vt.read(queue, &done));

    let done = lapack::svd_values(queue, given.view(), &mut values, &mut info, &[])?;
    assert_values(what, &values.to_ndarray(queue, &[&done])?.to_vec(), found.iter().map(|x| x.into_f64()));
    assert_same(&given.read(queue, &done), a);
    Ok(found)
}

for_each_real! {
    fn every_kind_is_decomposed<T>(queue) {
        let shapes = [(5, 0), (0, 5), (1, 40), (40, 1), (9000, 12), (140, 300), (530, 530)];
        let many = [squares(&around(&[32, 64, 128])), shapes.to_vec()].concat();
        for (case, (kind, shape)) in cases(&[(2, 2), (20, 9), (45, 45), (70, 41), (35, 50)], &many).into_iter().enumerate() {
            let is_full = case % 2 == 0 && shape.0 < 600;
            decompose(queue, &format!("{kind:?} {shape:?}"), &kind.make::<T>(shape), is_full, case % 3 == 0).unwrap();
        }
    }
}

for_each_real! {
    fn values_far_below_the_root_of_epsilon_are_resolved<T>(queue) {
        for shape in [(12, 12), (200, 60)] {
            let value = |i: usize| (1000.0 * epsilon::<T>()).powf(i as f64 / (shape.1 - 1) as f64);
            let found = decompose(queue, "geometric", &with_values(shape, value).mapv(real::<T>), false, true).unwrap();
            assert!(found.iter().enumerate().all(|(i, x)| (x.into_f64() / value(i) - 1.0).abs() < 0.01), "{found:?}");
        }
    }
}

for_each_real! {
    #[cfg_attr(not(reference_data), ignore = "needs CLFLOW_REFERENCE_DATA")]
    fn hard_bidiagonal_matrices_are_decomposed<T>(queue) {
        let paths: Vec<_> = std::fs::read_dir(reference("bidiagonal")).unwrap().map(|it| it.unwrap().path()).collect();
        assert!(paths.len() >= 9);
        for path in paths {
            let text = std::fs::read_to_string(&path).unwrap().replace('D', "E");
            let numbers: Vec<f64> = text.split_whitespace().map(|word| word.parse().unwrap()).collect();
            let n = numbers[0] as usize;
            // Copies take a small one past the size that Jacobi's method serves.
            for side in [n, if n < 50 { 50_usize.next_multiple_of(n) } else { 0 }] {
                let entry = |(i, j): (usize, usize)| match j.wrapping_sub(i) {
                    0 => numbers[2 + 3 * (i % n)],
                    1 if j % n > 0 => numbers[3 + 3 * (i % n)],
                    _ => 0.0,
                };
                let a = Array2::from_shape_fn((side, side), entry).mapv(real::<T>);
                decompose(queue, &format!("{path:?} {side}"), &a, false, false).unwrap();
            }
        }
    }
}

for_each_real! {
    fn nan_gives_nan_values_and_an_error<T>(queue) {
        for (shape, bad) in [((3, 3), T::nan()), ((40, 40), T::infinity()), ((90, 40), T::nan()), ((5, 90), T::infinity())] {
            let mut a = random::<T>(shape.0, shape.1, 1);
            a[(shape.0 - 1, 1)] = bad;
            assert!(matches!(decompose(queue, "NaN", &a, false, false), Err(Error::NonFinite { .. })));
        }
    }
}

fn least_squares<T: Real>(
    queue: &Queue,
    a: &Array2<T>,
    b: &Array2<T>,
    cutoff: f64,
) -> clflow::Result<(Array2<T>, usize)> {
    let (mut x, mut values) =
        (Guarded::new(queue, &nans(a.ncols(), b.ncols()), true), Vector::zeros(queue, a.nrows().min(a.ncols()))?);
    let ([a, b], mut rank, mut info) =
        ([a, b].map(|it| Guarded::new(queue, it, true)), Scalar::new(queue, 99)?, Scalar::new(queue, 99)?);
    let done = lapack::least_squares(
        queue,
        a.view(),
        b.view(),
        real(cutoff),
        x.view_mut(),
        &mut values,
        &mut rank,
        &mut info,
        &[],
    )?;
    lapack::check(queue, &info, &[&done])?;
    Ok((x.read(queue, &done), rank.get(queue, &[])? as usize))
}

for_each_real! {
    fn least_squares_of_any_rank_gives_the_shortest_solution<T>(queue) {
        for (rows, cols, twins) in [(7, 3, 0), (3, 7, 0), (9000, 12, 2), (150, 40, 5), (40, 40, 3), (35, 90, 0)] {
            let (mut a, b) = (random::<T>(rows, cols, 1), random::<T>(rows, 2, 2));
            let repeated = a.slice(s![.., ..twins]).to_owned();
            a.slice_mut(s![.., cols - twins..]).assign(&repeated);
            let (x, rank) = least_squares(queue, &a, &b, 100.0 * epsilon::<T>()).unwrap();
            let (exact, exact_rank) = oracle::least_squares(a.view(), b.column(1), false);
            let gap = wide(&x).column(1).to_owned() - &exact;
            assert_eq!(rank, exact_rank);
            assert!(gap.dot(&gap).sqrt() <= 500.0 * epsilon::<T>() * exact.dot(&exact).sqrt(), "{rows}×{cols}");
        }
        for (rows, cols) in [(0, 3), (3, 0), (4, 2)] {
            let (x, rank) = least_squares(queue, &Array2::<T>::zeros((rows, cols)), &random(rows, 2, 1), 0.0).unwrap();
            assert_eq!((x, rank), (Array2::zeros((cols, 2)), 0));
        }
        let one = array![[T::ONE]];
        assert!(matches!(least_squares(queue, &one, &one, -1.0), Err(Error::InvalidArgument { .. })));
    }
}

for_each_real! {
    fn the_pseudoinverse_meets_penroses_conditions<T>(queue) {
        for (kind, shape) in [(Kind::Random, (7, 3)), (Kind::HalfRank, (41, 70)), (Kind::Ones, (50, 50)), (Kind::NearUnderflow, (9, 4))] {
            let (a, what) = (kind.make::<T>(shape), format!("{kind:?}"));
            let (given, mut out) = (Guarded::new(queue, &a, true), Guarded::new(queue, &nans(shape.1, shape.0), false));
            let (cutoff, mut info) = (real(100.0 * epsilon::<T>()), Scalar::new(queue, 99).unwrap());
            let done = lapack::pseudoinverse(queue, given.view(), cutoff, out.view_mut(), &mut info, &[]).unwrap();
            let inverse = out.read(queue, &done);
            let (left, right) = (wide(&a).dot(&wide(&inverse)), wide(&inverse).dot(&wide(&a)));
            assert_restores(&what, &a, left.dot(&wide(&a)));
            assert_restores(&what, &inverse, right.dot(&wide(&inverse)));
            for projector in [left, right] {
                assert_restores(&what, &projector.t().mapv(real::<T>), projector.clone());
            }
        }
    }
}
