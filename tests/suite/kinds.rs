//! LAPACK's kinds of test matrix, and its test ratios.

use clflow::Real;
use clflow::ndarray::{Array1, Array2, ArrayView2, Axis};

use crate::support::*;

/// LAPACK's tests pass a ratio under this.
pub const MOST_RATIO: f64 = 30.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Random,
    Diagonal,
    Upper,
    /// Singular values that fall evenly in logarithm, from 1 to 10·ε.
    Geometric,
    /// One singular value of 1, and the rest at √ε.
    Clustered,
    /// Rows and columns in units that span many decades.
    Graded,
    HalfRank,
    Ones,
    ZeroColumns,
    Zero,
    NearOverflow,
    NearUnderflow,
}

pub const KINDS: [Kind; 12] = [
    Kind::Random,
    Kind::Diagonal,
    Kind::Upper,
    Kind::Geometric,
    Kind::Clustered,
    Kind::Graded,
    Kind::HalfRank,
    Kind::Ones,
    Kind::ZeroColumns,
    Kind::Zero,
    Kind::NearOverflow,
    Kind::NearUnderflow,
];

impl Kind {
    pub fn make<T: Real>(self, (rows, cols): (usize, usize)) -> Array2<T> {
        let (noise, k, eps) = (random::<f64>(rows, cols, self as u64), rows.min(cols), epsilon::<T>());
        let entries = |entry: &dyn Fn(usize, usize, f64) -> f64| {
            Array2::from_shape_fn((rows, cols), |(i, j)| entry(i, j, noise[(i, j)]))
        };
        let place = |i: usize, len: usize| i as f64 / (len.max(2) - 1) as f64;
        let small = 4.0 * T::min_positive_value().into_f64() / eps;
        let a = match self {
            Self::Random => noise.clone(),
            Self::Diagonal => entries(&|i, j, x| if i == j { x } else { 0.0 }),
            Self::Upper => entries(&|i, j, x| if i == j { 2.0 + x.abs() } else { f64::from(i < j) * x / k as f64 }),
            Self::Geometric => with_values((rows, cols), |i| (10.0 * eps).powf(place(i, k))),
            Self::Clustered => with_values((rows, cols), |i| if i == 0 { 1.0 } else { eps.sqrt() }),
            Self::Graded => entries(&|i, j, x| x * eps.powf(place(i, rows) + 1.0 - place(j, cols))),
            Self::HalfRank => with_values((rows, cols), |i| f64::from(2 * i < k)),
            Self::Ones => entries(&|_, _, _| 1.0),
            Self::ZeroColumns => entries(&|_, j, x| if j % 3 == 1 { 0.0 } else { x }),
            Self::Zero => entries(&|_, _, _| 0.0),
            Self::NearOverflow => &noise / small,
            Self::NearUnderflow => &noise * small,
        };
        a.mapv(real)
    }
}

/// Every kind at the `few` shapes, and each of the `many` with two kinds.
pub fn cases(few: &[(usize, usize)], many: &[(usize, usize)]) -> Vec<(Kind, (usize, usize))> {
    let all = few.iter().flat_map(|&shape| KINDS.map(|kind| (kind, shape)));
    let some = many.iter().enumerate().flat_map(|(i, &shape)| [(Kind::Random, shape), (KINDS[1 + i % 11], shape)]);
    all.chain(some).collect()
}

pub fn squares(sides: &[usize]) -> Vec<(usize, usize)> {
    sides.iter().map(|&n| (n, n)).collect()
}

/// A dense matrix with these singular values.
pub fn with_values((rows, cols): (usize, usize), value: impl Fn(usize) -> f64) -> Array2<f64> {
    let mut a = Array2::from_shape_fn((rows, cols), |(i, j)| if i == j { value(i) } else { 0.0 });
    for seed in 0..12 {
        let v = random::<f64>(a.nrows(), 1, 100 + seed);
        a = (&a - &(v.dot(&v.t().dot(&a)) * (2.0 / v.t().dot(&v)[(0, 0)]))).reversed_axes();
    }
    a
}

pub fn wide<T: Real>(a: &Array2<T>) -> Array2<f64> {
    a.mapv(T::into_f64)
}

/// NaN if an entry is.
pub fn norm_one(a: ArrayView2<f64>) -> f64 {
    a.mapv(f64::abs).sum_axis(Axis(0)).fold(0.0, |most: f64, &sum| if sum > most || sum.is_nan() { sum } else { most })
}

#[track_caller]
pub fn assert_ratio<T: Real>(what: &str, error: f64, size: f64, n: usize) {
    let ratio = if error == 0.0 { 0.0 } else { error / size / (n.max(1) as f64 * epsilon::<T>()) };
    assert!(ratio < MOST_RATIO, "{what}: the ratio is {ratio:e}");
}

/// Asserts that `product` is `a`, in norm.
#[track_caller]
pub fn assert_restores<T: Real>(what: &str, a: &Array2<T>, product: Array2<f64>) {
    let a = wide(a);
    assert_ratio::<T>(what, norm_one((&a - &product).view()), norm_one(a.view()), a.nrows().max(a.ncols()).min(1000));
}

#[track_caller]
pub fn assert_orthonormal<T: Real>(what: &str, q: &Array2<T>) {
    let q = wide(q);
    let gap = q.t().dot(&q) - Array2::<f64>::eye(q.ncols());
    assert_ratio::<T>(&format!("{what}, orthogonality"), norm_one(gap.view()), 1.0, q.nrows().min(q.ncols() + 16));
}

/// Asserts that `x` solves `A·X = B` with a small backward error.
#[track_caller]
pub fn assert_solves<T: Real>(what: &str, a: ArrayView2<T>, x: &Array2<T>, b: &Array2<T>) {
    let (a, x) = (a.mapv(T::into_f64), wide(x));
    let size = norm_one(a.view()) * norm_one(x.view());
    assert_ratio::<T>(what, norm_one((a.dot(&x) - wide(b)).view()), size, a.nrows().isqrt());
}

/// `P·L·U`, from the packed factors. Asserts that the pivoting was partial.
#[track_caller]
pub fn lu_product<T: Real>(lu: &Array2<T>, pivots: &[i32]) -> Array2<f64> {
    let ((rows, cols), k, lu) = (lu.dim(), pivots.len(), wide(lu));
    let lower = Array2::from_shape_fn((rows, k), |(i, j)| if i > j { lu[(i, j)] } else { f64::from(i == j) });
    assert!(lower.iter().all(|x| x.abs() <= 1.0));
    let mut product = lower.dot(&Array2::from_shape_fn((k, cols), |(i, j)| if i <= j { lu[(i, j)] } else { 0.0 }));
    for (row, &partner) in pivots.iter().enumerate().rev() {
        assert!((row..rows).contains(&(partner as usize)));
        (0..cols).for_each(|j| product.swap((row, j), (partner as usize, j)));
    }
    product
}

#[track_caller]
pub fn assert_qr<T: Real>(what: &str, a: &Array2<T>, q: &Array2<T>, r: &Array2<T>) {
    assert!(r.indexed_iter().all(|((i, j), &x)| i <= j || x == T::ZERO), "{what}");
    assert_orthonormal(what, q);
    let (a, product) = (wide(a), wide(q).dot(&wide(r)));
    for (own, restored) in a.columns().into_iter().zip(product.columns()) {
        let sum = |x: Array1<f64>| x.mapv(f64::abs).sum();
        assert_ratio::<T>(what, sum(&own - &restored), sum(own.to_owned()), a.nrows().min(a.ncols() + 16));
    }
}

#[track_caller]
pub fn assert_svd<T: Real>(what: &str, a: &Array2<T>, u: &Array2<T>, values: &[T], vt: &Array2<T>) {
    assert!(values.is_sorted_by(|a, b| a >= b) && values.iter().all(|&x| x >= T::ZERO), "{what}: {values:?}");
    assert_orthonormal(what, u);
    assert_orthonormal(what, &vt.t().to_owned());
    let entry = |(i, j): (usize, usize)| if i == j { values[i].into_f64() } else { 0.0 };
    assert_restores(what, a, wide(u).dot(&Array2::from_shape_fn((u.ncols(), vt.nrows()), entry)).dot(&wide(vt)));
}

/// Asserts that two lists of singular values or eigenvalues agree, relative to the largest.
#[track_caller]
pub fn assert_values<T: Real>(what: &str, found: &[T], expected: impl IntoIterator<Item = f64>) {
    let expected: Vec<f64> = expected.into_iter().collect();
    let largest = expected.iter().fold(0.0, |most: f64, x| most.max(x.abs()));
    assert_eq!(found.len(), expected.len());
    for (found, wanted) in found.iter().zip(&expected) {
        assert_ratio::<T>(what, (found.into_f64() - wanted).abs(), largest, expected.len().isqrt());
    }
}
