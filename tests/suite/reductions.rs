//! Reductions and searches.

use clflow::ndarray::{Array1, Array2, Axis};
use clflow::ops::Reduction;
use clflow::{Matrix, Queue, Real, Scalar, VecRef, Vector, blas, ops};

use crate::support::*;

const REDUCTIONS: [Reduction; 5] =
    [Reduction::Sum, Reduction::SumOfSquares, Reduction::Mean, Reduction::Min, Reduction::Max];
/// Sums are taken as trees of short runs, so one bound serves every length.
const BOUND: f64 = 6.0;

/// Either side of an unrolled step, a group, a segment and a second stage.
fn lengths() -> Vec<usize> {
    around(&[8, 256, 512, 2048, 4096, 16384, 512 * 512])
}

#[track_caller]
fn check<T: Real>(reduction: Reduction, elements: &[T], computed: T) {
    let sum = Exact::dot(elements, std::iter::repeat(&T::ONE));
    match reduction {
        Reduction::Mean if elements.is_empty() => assert!(computed.is_nan()),
        Reduction::Mean => sum.times(1.0 / elements.len() as f64).check(computed, BOUND),
        Reduction::Sum => sum.check(computed, BOUND),
        Reduction::SumOfSquares => Exact::dot(elements, elements).check(computed, BOUND),
        Reduction::Min => assert_eq!(computed, elements.iter().copied().fold(T::infinity(), T::min)),
        _ => assert_eq!(computed, elements.iter().copied().fold(T::neg_infinity(), T::max)),
    }
}

/// The reduction of everything, of each row and of each column.
fn reduce_every_way<T: Real>(queue: &Queue, reduction: Reduction, a: &Array2<T>, by_rows: bool) -> (T, Vec<T>, Vec<T>) {
    let (input, mut all) = (Guarded::new(queue, a, by_rows), nan_scalar(queue));
    let [mut rows, mut cols] = [a.nrows(), a.ncols()].map(|len| Guarded::new(queue, &nans(len, 1), !by_rows));
    let reduced = ops::reduce(queue, reduction, input.view(), &mut all, &[]).unwrap();
    let by_row = ops::reduce_rows(queue, reduction, input.view(), rows.view_mut().col(0).unwrap(), &[]).unwrap();
    let by_col = ops::reduce_cols(queue, reduction, input.view(), cols.view_mut().col(0).unwrap(), &[]).unwrap();
    let list = |column: Array2<T>| column.column(0).to_vec();
    (all.get(queue, &[&reduced]).unwrap(), list(rows.read(queue, &by_row)), list(cols.read(queue, &by_col)))
}

for_each_real! {
    fn reductions_match_the_oracle_over_everything_rows_and_columns<T>(queue) {
        let tall = around(&[8, 256, 512, 16384]).into_iter().map(|rows| (rows, 3));
        let wide = around(&[32, 256]).into_iter().map(|cols| (600, cols));
        for (rows, cols) in tall.chain(wide) {
            let a = random::<T>(rows, cols, 1);
            for (reduction, by_rows) in
                REDUCTIONS.into_iter().flat_map(|reduction| [(reduction, false), (reduction, true)])
            {
                let (all, each_row, each_col) = reduce_every_way(queue, reduction, &a, by_rows);
                check(reduction, a.as_slice().unwrap(), all);
                for (axis, results) in [(0, each_row), (1, each_col)] {
                    a.axis_iter(Axis(axis))
                        .zip(results)
                        .for_each(|(line, result)| check(reduction, &line.to_vec(), result));
                }
            }
        }
    }
}

for_each_real! {
    fn a_long_sum_of_like_terms_does_not_drift<T>(queue) {
        let x = vec![real::<T>(0.1); 3_000_001];
        let mut sum = nan_scalar(queue);
        let summed =
            ops::reduce(queue, Reduction::Sum, Vector::from_ndarray(queue, &x).unwrap(), &mut sum, &[]).unwrap();
        // Equal terms round the same way, so errors add up along each run of 64: a quarter of ε each, at worst.
        Exact::dot(&x, std::iter::repeat(&T::ONE)).check(sum.get(queue, &[&summed]).unwrap(), 16.0);
    }
}

for_each_real! {
    fn nan_spoils_exactly_the_reductions_that_meet_it<T>(queue) {
        for (i, j) in [(0, 0), (300, 1), (19_999, 2)] {
            let mut a = random::<T>(20_000, 3, 1);
            a[(i, j)] = T::nan();
            for reduction in REDUCTIONS {
                let (all, each_row, each_col) = reduce_every_way(queue, reduction, &a, j == 1);
                let spoilt = |results: Vec<T>| (0..results.len()).filter(|&k| results[k].is_nan()).collect::<Vec<_>>();
                assert!(all.is_nan());
                assert_eq!((spoilt(each_row), spoilt(each_col)), (vec![i], vec![j]));
            }
        }
    }
}

for_each_real! {
    fn the_minimum_of_a_diagonal_never_remembers_the_last_call<T>(queue) {
        let mut smallest = nan_scalar(queue);
        let mut minimum = |a: Array2<T>| {
            let found = ops::diagonal_min(queue, Matrix::from_ndarray(queue, &a).unwrap(), &mut smallest, &[]).unwrap();
            smallest.get(queue, &[&found]).unwrap()
        };
        for call in 1..20 {
            let rising = Array1::from_shape_fn(600, |i| real((call + (i + 37 * call) % 600) as f64));
            assert_eq!(minimum(Array2::from_diag(&rising)), real(call as f64));
        }
        assert!(minimum(nans(2, 3)).is_nan());
        assert_eq!(minimum(nans(0, 3)), T::infinity());
    }
}

for_each_real! {
    fn dot_and_nrm2_match_the_oracle<T>(queue) {
        let mut out = nan_scalar(queue);
        for (len, by_rows) in lengths().into_iter().flat_map(|len| [(len, false), (len, true)]) {
            let host = random::<T>(len, 2, 1);
            let pair = Guarded::new(queue, &host, by_rows);
            let (x, y) = (pair.view().col(0).unwrap(), pair.view().col(1).unwrap());
            let multiplied = blas::dot(queue, x, y, &mut out, &[]).unwrap();
            Exact::dot(host.column(0), host.column(1)).check(out.get(queue, &[&multiplied]).unwrap(), BOUND);
            let measured = blas::nrm2(queue, x, &mut out, &[]).unwrap();
            Exact::dot(host.column(0), host.column(0)).check(out.get(queue, &[&measured]).unwrap().powi(2), BOUND);
        }
    }
}

for_each_real! {
    fn nrm2_neither_overflows_nor_underflows<T>(queue) {
        let norm = |x: &[T]| {
            let mut out = nan_scalar(queue);
            let measured = blas::nrm2(queue, Vector::from_ndarray(queue, x).unwrap(), &mut out, &[]).unwrap();
            out.get(queue, &[&measured]).unwrap()
        };
        for size in [T::max_value() / real(201.0), T::min_positive_value()] {
            let ratio = (norm(&[size; 40_000]) / size).into_f64();
            approx::assert_relative_eq!(ratio, 200.0, max_relative = 16.0 * epsilon::<T>());
        }
        assert_eq!(norm(&[T::ZERO, -T::max_value()]), T::max_value());
        assert_eq!(norm(&[T::ZERO; 3]), T::ZERO);
        assert_eq!(norm(&[T::ONE, T::neg_infinity()]), T::infinity());
        assert!(norm(&[T::infinity(), T::nan()]).is_nan());
    }
}

fn extremes<T: Real>(queue: &Queue, x: VecRef<T>) -> (i64, i64) {
    let (mut low, mut high) = (Scalar::new(queue, -7).unwrap(), Scalar::new(queue, -7).unwrap());
    let (lowest, highest) =
        (blas::iamin(queue, x, &mut low, &[]).unwrap(), blas::iamax(queue, x, &mut high, &[]).unwrap());
    (low.get(queue, &[&lowest]).unwrap(), high.get(queue, &[&highest]).unwrap())
}

for_each_real! {
    fn iamin_and_iamax_give_the_first_index_on_ties<T>(queue) {
        for (len, by_rows) in lengths().into_iter().flat_map(|len| [(len, false), (len, true)]) {
            // Rare extremes of either sign, tied many times over in the longer vectors.
            let x = random::<T>(len, 1, 1).mapv(|x| (x.abs().max(real(0.001)).min(real(3.0))).copysign(x));
            let first = |best: T| x.iter().position(|x| x.abs() == best).map_or(-1, |index| index as i64);
            let (least, most) =
                x.iter().fold((T::infinity(), T::ZERO), |(least, most), x| (least.min(x.abs()), most.max(x.abs())));
            assert_eq!(
                extremes(queue, Guarded::new(queue, &x, by_rows).view().col(0).unwrap()),
                (first(least), first(most))
            );
        }
        let mut x = vec![T::infinity(); 10_000];
        assert_eq!(extremes(queue, Vector::from_ndarray(queue, &x).unwrap().view()), (0, 0));
        (x[5000], x[9000]) = (T::nan(), T::nan());
        assert_eq!(extremes(queue, Vector::from_ndarray(queue, &x).unwrap().view()), (5000, 5000));
    }
}

for_each_real! {
    fn first_above_agrees_with_a_linear_search<T>(queue) {
        let mut index = Scalar::new(queue, -7).unwrap();
        for (len, trailing_nans) in [(0, 0), (1, 0), (1, 1), (2, 0), (1000, 0), (1000, 600)] {
            let x =
                Array2::from_shape_fn(
                    (len, 1),
                    |(i, _)| if i + trailing_nans < len { real((i / 3) as f64) } else { T::nan() },
                );
            let sorted = Guarded::new(queue, &x, true);
            for threshold in
                [f64::NEG_INFINITY, -1.0, 0.0, 0.5, 100.0, 332.0, 333.0, f64::INFINITY, f64::NAN].map(real::<T>)
            {
                let found = ops::first_above(queue, sorted.view().col(0).unwrap(), threshold, &mut index, &[]).unwrap();
                let expected = x.iter().position(|&x| x > threshold).unwrap_or(len);
                assert_eq!(index.get(queue, &[&found]).unwrap(), expected as i64, "{threshold} in {len}");
            }
        }
    }
}
