//! Queues, random data, guarded operands and the high-precision oracle.

use std::path::PathBuf;
use std::sync::LazyLock;

use clflow::ndarray::{Array2, ArrayView2, s};
use clflow::{Context, ContextBuilder, Device, Event, Hazards, MatMut, MatRef, Matrix, Queue, Real, Scalar, Uplo};
use rand::SeedableRng;
use rand::rngs::StdRng;
use rand_distr::{Distribution, StandardNormal};
use twofloat::TwoFloat;

/// Declares a test of the body for `T` = f32 and one for f64, each run on every variant of the device.
macro_rules! for_each_real {
    ($(#[$attribute:meta])* fn $name:ident<$T:ident>($queue:ident) $body:block) => {
        mod $name {
            use super::*;

            fn run<$T: clflow::Real>() {
                for $queue in crate::support::queues() {
                    eprintln!("variant: {}", $queue.context().variant());
                    $body
                }
            }

            #[test]
            $(#[$attribute])*
            fn f32() {
                run::<f32>();
            }

            #[test]
            $(#[$attribute])*
            fn f64() {
                run::<f64>();
            }
        }
    };
}

/// Where to keep binaries. PoCL has a cache of its own.
pub fn cache_folder() -> Option<PathBuf> {
    let is_pocl = Device::preferred().unwrap().platform().contains("Portable");
    (!is_pocl).then(|| PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("programs"))
}

/// A queue that reports hazards, on a context that hands out NaN-filled memory.
pub fn strict(context: ContextBuilder) -> Queue {
    Queue::builder(&context.poison_memory(true).cache_dir(cache_folder()).build().unwrap())
        .hazards(Hazards::Report)
        .build()
}

/// A strict queue for each variant that the device can run, best first; or if `CLFLOW_TEST_VARIANTS` is `best`, for that.
pub fn queues() -> &'static [Queue] {
    static QUEUES: LazyLock<Vec<Queue>> = LazyLock::new(|| {
        let variants = Device::preferred().unwrap().variants();
        let is_brief = std::env::var_os("CLFLOW_TEST_VARIANTS").is_some_and(|value| value == "best");
        variants
            .into_iter()
            .take(if is_brief { 1 } else { usize::MAX })
            .map(|variant| strict(Context::builder().variant(variant)))
            .collect()
    });
    &QUEUES
}

pub fn queue() -> &'static Queue {
    &queues()[0]
}

/// A path under `CLFLOW_REFERENCE_DATA`.
pub fn reference(path: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("CLFLOW_REFERENCE_DATA").expect("CLFLOW_REFERENCE_DATA is not set")).join(path)
}

pub fn real<T: Real>(value: f64) -> T {
    T::from_f64(value)
}

pub fn epsilon<T: Real>() -> f64 {
    T::epsilon().into_f64()
}

pub fn has_f64() -> bool {
    queue().context().device().supports_f64()
}

/// The spacing of the type in which fits sum and solve.
pub fn sums_epsilon() -> f64 {
    if has_f64() { f64::EPSILON } else { epsilon::<f32>() }
}

/// A tolerance for work in f64, scaled to the type that the device has for it.
pub fn for_device(tolerance: f64) -> f64 {
    tolerance * sums_epsilon() / f64::EPSILON
}

/// Standard normal values.
pub fn random<T: Real>(rows: usize, cols: usize, seed: u64) -> Array2<T> {
    let mut rng = StdRng::seed_from_u64(seed ^ (rows as u64) << 20 ^ (cols as u64) << 40);
    Array2::from_shape_simple_fn((rows, cols), || T::from_f64(StandardNormal.sample(&mut rng)))
}

pub fn nans<T: Real>(rows: usize, cols: usize) -> Array2<T> {
    Array2::from_elem((rows, cols), T::nan())
}

pub fn nan_scalar<T: Real>(queue: &Queue) -> Scalar<T> {
    Scalar::new(queue, T::nan()).unwrap()
}

/// A random symmetric matrix whose eigenvalues lie between about 1 and 5.
pub fn positive_definite<T: Real>(n: usize, seed: u64) -> Array2<T> {
    let root = random::<f64>(n, n, seed);
    let a = root.dot(&root.t()) / n as f64 + Array2::<f64>::eye(n);
    Array2::from_shape_fn((n, n), |(i, j)| real(a[(i.max(j), i.min(j))]))
}

pub fn in_triangle(uplo: Uplo, (i, j): (usize, usize)) -> bool {
    if uplo == Uplo::Lower { i >= j } else { i <= j }
}

/// The triangle `uplo` of `a`, with `other` in the rest.
pub fn triangle<T: Real>(uplo: Uplo, a: &Array2<T>, other: T) -> Array2<T> {
    Array2::from_shape_fn(a.dim(), |at| if in_triangle(uplo, at) { a[at] } else { other })
}

/// Asserts equality, counting NaN as equal to NaN.
#[track_caller]
pub fn assert_same<T: Real>(actual: &Array2<T>, expected: &Array2<T>) {
    assert_eq!(actual.dim(), expected.dim());
    for (at, &wanted) in expected.indexed_iter() {
        let got = actual[at];
        assert!(
            got == wanted || (got.is_nan() && wanted.is_nan()),
            "{got} is not {wanted} at {at:?} of {:?}",
            actual.dim()
        );
    }
}

/// A sum of products in double-double arithmetic, with the sum of their magnitudes.
#[derive(Clone, Copy, Default)]
pub struct Exact {
    sum: TwoFloat,
    magnitude: f64,
}

impl Exact {
    pub fn dot<'a, T: Real>(x: impl IntoIterator<Item = &'a T>, y: impl IntoIterator<Item = &'a T>) -> Self {
        x.into_iter().zip(y).fold(Self::default(), |total, (&x, &y)| total.plus(x, y))
    }

    pub fn plus<T: Real>(self, x: T, y: T) -> Self {
        let product = TwoFloat::new_mul(x.into_f64(), y.into_f64());
        Self { sum: self.sum + product, magnitude: self.magnitude + product.hi().abs() }
    }

    pub fn times(self, factor: f64) -> Self {
        Self { sum: self.sum * factor, magnitude: self.magnitude * factor.abs() }
    }

    pub fn value(self) -> f64 {
        self.sum.hi()
    }

    pub fn minus<T: Real>(self, other: T) -> f64 {
        (self.sum - other.into_f64()).hi()
    }

    /// Asserts that `computed` is within `bound`·ε of the sum, relative to the terms' magnitudes.
    #[track_caller]
    pub fn check<T: Real>(self, computed: T, bound: f64) {
        let (error, allowed) = (self.minus(computed).abs(), bound * epsilon::<T>() * self.magnitude);
        assert!(error <= allowed, "{computed} should be {}: off by {error:e}, not {allowed:e}", self.value());
    }
}

pub fn exact_product<T: Real>(a: ArrayView2<T>, b: ArrayView2<T>) -> Array2<Exact> {
    let (a, columns) = (a.as_standard_layout(), b.t().as_standard_layout().into_owned());
    Array2::from_shape_fn((a.nrows(), b.ncols()), |(i, j)| Exact::dot(a.row(i), columns.row(j)))
}

/// Rounding errors of a sum of `terms` add like a random walk; this is several times that, and never above the worst
/// case by more than a few roundings.
pub fn sum_bound(terms: usize) -> f64 {
    2.0 + (terms as f64).sqrt()
}

/// An operand at an odd offset inside a larger matrix of NaN, stored by rows or by columns.
pub struct Guarded<T> {
    whole: Matrix<T>,
    shape: (usize, usize),
}

impl<T: Real> Guarded<T> {
    pub fn new(queue: &Queue, contents: &Array2<T>, by_rows: bool) -> Self {
        let (rows, cols) = contents.dim();
        let mut whole = if by_rows { nans(rows + 5, cols + 3) } else { nans(cols + 3, rows + 5).reversed_axes() };
        whole.slice_mut(s![3..3 + rows, 1..1 + cols]).assign(contents);
        Self { whole: Matrix::from_ndarray(queue, &whole).unwrap(), shape: (rows, cols) }
    }

    pub fn view(&self) -> MatRef<'_, T> {
        self.whole.view().block(3..3 + self.shape.0, 1..1 + self.shape.1).unwrap()
    }

    pub fn view_mut(&mut self) -> MatMut<'_, T> {
        self.whole.view_mut().block(3..3 + self.shape.0, 1..1 + self.shape.1).unwrap()
    }

    /// The contents after `done`. Asserts that nothing around them was written.
    #[track_caller]
    pub fn read(&self, queue: &Queue, done: &Event) -> Array2<T> {
        let mut whole = self.whole.to_ndarray(queue, &[done]).unwrap();
        let mut inside = whole.slice_mut(s![3..3 + self.shape.0, 1..1 + self.shape.1]);
        let contents = inside.to_owned();
        inside.fill(T::nan());
        assert!(whole.iter().all(|x| x.is_nan()), "a write fell outside a {:?} view", self.shape);
        contents
    }
}

/// Every choice of row or column order for `N` operands.
pub fn orders<const N: usize>() -> impl Iterator<Item = [bool; N]> {
    (0..1 << N).map(|bits| std::array::from_fn(|i| bits >> i & 1 == 1))
}

/// Each choice of triangle and order.
pub fn triangles() -> impl Iterator<Item = (Uplo, bool)> {
    [Uplo::Lower, Uplo::Upper].into_iter().flat_map(|uplo| [(uplo, false), (uplo, true)])
}

/// 0, 1, and each of `edges` with its neighbours.
pub fn around(edges: &[usize]) -> Vec<usize> {
    [0, 1].into_iter().chain(edges.iter().flat_map(|&edge| [edge - 1, edge, edge + 1])).collect()
}
