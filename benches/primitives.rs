//! Criterion benchmarks of every primitive and of the models, on the preferred device.

#![allow(missing_docs, reason = "criterion's macros make undocumented public functions")]

use std::any::type_name;
use std::time::{Duration, Instant};

use clflow::blas::{self, Diag};
use clflow::ndarray::Array2;
use clflow::ops::{self, Reduction};
use clflow::random::{self, Generator};
use clflow::{Event, LinearRegression, Matrix, Pca, Queue, Real, Result, Scalar, Uplo, Vector, lapack};
use criterion::{Criterion, criterion_group, criterion_main};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

const N: usize = 1024;

/// The operands. The inputs are N×N, or as long as such a matrix has elements.
struct Arrays<T> {
    /// Positive definite, and its Cholesky factor.
    a: Matrix<T>,
    factor: Matrix<T>,
    long: Vector<T>,
    segments: Vector<u32>,
    short: Vector<T>,
    tall: Matrix<T>,
    /// A copy of `a` at the start of every call.
    c: Matrix<T>,
    narrow: Matrix<f32>,
    y: Vector<T>,
    total: Scalar<T>,
    index: Scalar<i64>,
    info: Scalar<i32>,
    codes: Vector<i32>,
}

impl<T: Real> Arrays<T> {
    fn new(queue: &Queue) -> Result<Self> {
        let mut rng = StdRng::seed_from_u64(0);
        let mut random = |shape| Array2::from_shape_simple_fn(shape, || T::from_f64(rng.random_range(-1.0..1.0)));
        let root = random((N, N));
        let a = Matrix::from_ndarray(queue, &(root.dot(&root.t()) + Array2::eye(N)))?;
        let (mut factor, mut info) = (a.copy(queue, &[])?.0, Scalar::new(queue, 0)?);
        lapack::potrf(queue, Uplo::Lower, &mut factor, &mut info, &[])?;
        Ok(Self {
            long: a.share().into_buffer(),
            short: Vector::from_ndarray(queue, root.row(0))?,
            tall: Matrix::from_ndarray(queue, &random((200_000, 65)))?,
            segments: Vector::from_ndarray(queue, &Vec::from_iter((0..200_000).map(|row| row * 7919 % 1000)))?,
            c: a.copy(queue, &[])?.0,
            narrow: Matrix::zeros(queue, N, N)?,
            y: Vector::zeros(queue, N)?,
            total: Scalar::new(queue, T::ZERO)?,
            index: Scalar::new(queue, 0)?,
            codes: Vector::zeros(queue, N)?,
            a,
            factor,
            info,
        })
    }
}

type Call<T> = fn(&Queue, &mut Arrays<T>) -> Result<Event>;

fn calls<T: Real>() -> Vec<(&'static str, Call<T>)> {
    use Uplo::Lower;
    vec![
        ("gemm", |q, x| blas::gemm(q, T::ONE, &x.a, &x.a, T::ZERO, &mut x.c, &[])),
        ("syrk", |q, x| blas::syrk(q, Lower, T::ONE, &x.a, T::ZERO, &mut x.c, &[])),
        ("gemv", |q, x| blas::gemv(q, T::ONE, &x.a, &x.short, T::ZERO, &mut x.y, &[])),
        ("trsm", |q, x| blas::trsm(q, Lower, Diag::NonUnit, T::ONE, &x.factor, &mut x.c, &[])),
        ("dot", |q, x| blas::dot(q, &x.long, &x.long, &mut x.total, &[])),
        ("nrm2", |q, x| blas::nrm2(q, &x.long, &mut x.total, &[])),
        ("axpy", |q, x| blas::axpy(q, T::ONE, &x.a, &mut x.c, &[])),
        ("scale", |q, x| blas::scale(q, -T::ONE, &mut x.c, &[])),
        ("map", |q, x| clflow::map::apply(q, &x.a, &mut x.c, |a| a.mul_add(a, T::ONE), &[])),
        ("map, sigmoid", |q, x| clflow::map::apply(q, &x.a, &mut x.c, |a| a.sigmoid(), &[])),
        ("map, dot", |q, x| {
            let map = clflow::map::Map::new();
            let long = map.read(&x.long);
            map.sum(long * long, &mut x.total);
            map.run(q, &[])
        }),
        ("iamin", |q, x| blas::iamin(q, &x.long, &mut x.index, &[])),
        ("iamax", |q, x| blas::iamax(q, &x.long, &mut x.index, &[])),
        ("potrf", |q, x| lapack::potrf(q, Lower, &mut x.c, &mut x.info, &[])),
        ("potrs", |q, x| lapack::potrs(q, Lower, &x.factor, &mut x.c, &[])),
        ("potri", |q, x| lapack::potri(q, Lower, &mut x.c, &[])),
        ("log_determinant", |q, x| lapack::log_determinant(q, &x.factor, &mut x.total, &[])),
        ("syevd", |q, x| lapack::syevd(q, Lower, &mut x.c, &mut x.y, &mut x.info, &[])),
        ("syevd_values", |q, x| lapack::syevd_values(q, Lower, &x.a, &mut x.y, &mut x.info, &[])),
        ("getrf", |q, x| lapack::getrf(q, &mut x.c, &mut x.codes, &mut x.info, &[])),
        ("geqrf", |q, x| lapack::geqrf(q, &mut x.c, &mut x.y, &mut x.info, &[])),
        ("svd_values", |q, x| lapack::svd_values(q, &x.a, &mut x.y, &mut x.info, &[])),
        ("batched syevd_values", |q, x| {
            let values = x.c.view_mut().block(..N / 16, ..16)?;
            let members = x.a.view().block(.., ..16)?.stack(N / 16)?;
            clflow::batched::syevd_values(q, Lower, members, values, x.codes.view_mut().slice(..N / 16)?, &[])
        }),
        ("fill", |q, x| ops::fill(q, &mut x.c, T::ONE, &[])),
        ("copy", |q, x| ops::copy(q, &x.a, &mut x.c, &[])),
        ("copy, transposing", |q, x| ops::copy(q, x.a.t(), &mut x.c, &[])),
        ("cast", |q, x| ops::cast(q, &x.a, &mut x.narrow, &[])),
        ("multiply", |q, x| ops::multiply(q, &x.a, &mut x.c, &[])),
        ("divide", |q, x| ops::divide(q, &x.a, &mut x.c, &[])),
        ("mirror", |q, x| ops::mirror(q, Lower, &mut x.c, &[])),
        ("keep_triangle", |q, x| ops::keep_triangle(q, Lower, &mut x.c, &[])),
        ("uniform", |q, x| random::uniform(q, &mut Generator::new(0), T::ZERO, T::ONE, &mut x.c, &[])),
        ("normal", |q, x| random::normal(q, &mut Generator::new(0), T::ZERO, T::ONE, &mut x.c, &[])),
        ("multiply_rows", |q, x| ops::multiply_rows(q, &x.short, &mut x.c, &[])),
        ("multiply_cols", |q, x| ops::multiply_cols(q, &x.short, &mut x.c, &[])),
        ("divide_rows", |q, x| ops::divide_rows(q, &x.short, &mut x.c, &[])),
        ("divide_cols", |q, x| ops::divide_cols(q, &x.short, &mut x.c, &[])),
        ("subtract_rows", |q, x| ops::subtract_rows(q, &x.short, &mut x.c, &[])),
        ("subtract_cols", |q, x| ops::subtract_cols(q, &x.short, &mut x.c, &[])),
        ("reduce", |q, x| ops::reduce(q, Reduction::Sum, &x.a, &mut x.total, &[])),
        ("reduce_rows", |q, x| ops::reduce_rows(q, Reduction::Sum, &x.a, &mut x.y, &[])),
        ("reduce_cols", |q, x| ops::reduce_cols(q, Reduction::Sum, &x.a, &mut x.y, &[])),
        ("diagonal_min", |q, x| ops::diagonal_min(q, &x.a, &mut x.total, &[])),
        ("first_above", |q, x| ops::first_above(q, &x.long, T::ONE, &mut x.index, &[])),
        ("sort", |q, x| ops::sort(q, x.tall.view().col(0)?, Vector::zeros(q, x.tall.nrows())?, &[])),
        ("segmented_sum", |q, x| {
            ops::segmented_sum(q, &x.tall, &x.segments, Matrix::zeros(q, 1000, x.tall.ncols())?, &[])
        }),
        ("pca", |q, x| Pca::new().fit(q, &x.tall).map(|_| Event::default())),
        ("fit", |q, x| {
            let (features, target) = x.tall.view().split_at_col(64)?;
            LinearRegression::new().fit(q, features, target).map(|_| Event::default())
        }),
    ]
}

fn time_once<T: Real>(queue: &Queue, arrays: &mut Arrays<T>, call: Call<T>) -> Result<Duration> {
    ops::copy(queue, &arrays.a, &mut arrays.c, &[])?.wait()?;
    let start = Instant::now();
    call(queue, arrays)?.wait()?;
    Ok(start.elapsed())
}

fn measure<T: Real>(criterion: &mut Criterion, queue: &Queue) {
    let (mut group, mut arrays) =
        (criterion.benchmark_group(type_name::<T>()), Arrays::<T>::new(queue).expect("the operands"));
    group.sample_size(10).warm_up_time(Duration::from_millis(300)).measurement_time(Duration::from_secs(1));
    for (name, call) in calls() {
        let mut time = |calls| (0..calls).map(|_| time_once(queue, &mut arrays, call).expect(name)).sum();
        group.bench_function(name, |bencher| {
            // The first call builds kernels, and would take up the whole warm-up.
            time(1);
            bencher.iter_custom(&mut time);
        });
    }
}

fn primitives(criterion: &mut Criterion) {
    let queue = Queue::new().expect("an OpenCL device");
    measure::<f32>(criterion, &queue);
    if queue.context().device().supports_f64() {
        measure::<f64>(criterion, &queue);
    }
}

criterion_group!(benches, primitives);
criterion_main!(benches);
