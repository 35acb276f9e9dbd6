//! Criterion benchmarks of the main primitives and of a fit, on the preferred device.

#![allow(missing_docs, reason = "criterion's macros make undocumented public functions")]

use std::any::type_name;

use clflow::blas::{self, Diag};
use clflow::ndarray::Array2;
use clflow::ops::{self, Reduction};
use clflow::{Event, LinearRegression, Matrix, Queue, Real, Result, Scalar, Uplo, Vector, lapack};
use criterion::{Criterion, criterion_group, criterion_main};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

const N: usize = 512;

fn random<T: Real>(rows: usize, cols: usize) -> Array2<T> {
    let mut rng = StdRng::seed_from_u64(0);
    Array2::from_shape_simple_fn((rows, cols), || T::from_f64(rng.random_range(-1.0..1.0)))
}

fn measure<T: Real>(criterion: &mut Criterion, queue: &Queue) -> Result<()> {
    let mut group = criterion.benchmark_group(type_name::<T>());
    let mut time = |name: &str, call: &mut dyn FnMut() -> Result<Event>| {
        group
            .sample_size(10)
            .bench_function(name, |bencher| bencher.iter(|| call().and_then(|done| done.wait()).expect(name)));
    };
    let root = random::<T>(N, N);
    let a = Matrix::from_ndarray(queue, &(root.dot(&root.t()) + Array2::eye(N)))?;
    let (mut c, mut y) = (Matrix::zeros(queue, N, N)?, Vector::zeros(queue, N)?);
    let (mut total, mut info) = (Scalar::new(queue, T::ZERO)?, Scalar::new(queue, 0)?);
    let tall = Matrix::from_ndarray(queue, &random::<T>(200_000, 65))?;

    time("gemm", &mut || blas::gemm(queue, T::ONE, &a, &a, T::ZERO, &mut c, &[]));
    time("syrk", &mut || blas::syrk(queue, Uplo::Lower, T::ONE, &a, T::ZERO, &mut c, &[]));
    time("gemv", &mut || blas::gemv(queue, T::ONE, &a, a.view().col(0)?, T::ZERO, &mut y, &[]));
    time("sum", &mut || ops::reduce(queue, Reduction::Sum, &tall, &mut total, &[]));
    time("copy and trsm", &mut || {
        ops::copy(queue, &a, &mut c, &[])?;
        blas::trsm(queue, Uplo::Lower, Diag::NonUnit, T::ONE, &a, &mut c, &[])
    });
    time("copy and potrf", &mut || {
        ops::copy(queue, &a, &mut c, &[])?;
        lapack::potrf(queue, Uplo::Lower, &mut c, &mut info, &[])
    });
    time("copy and syevd", &mut || {
        ops::copy(queue, &a, &mut c, &[])?;
        lapack::syevd(queue, Uplo::Lower, &mut c, &mut y, &mut info, &[])
    });
    time("fit", &mut || {
        let (x, y) = tall.view().split_at_col(64)?;
        LinearRegression::new().fit(queue, x, y).map(|_| Event::default())
    });
    Ok(())
}

fn primitives(criterion: &mut Criterion) {
    let queue = Queue::new().expect("an OpenCL device");
    measure::<f32>(criterion, &queue).expect("the f32 operands");
    if queue.context().device().supports_f64() {
        measure::<f64>(criterion, &queue).expect("the f64 operands");
    }
}

criterion_group!(benches, primitives);
criterion_main!(benches);
