//! Every primitive behind a closed gate: it returns, its event stays incomplete, and it sees what its dependencies
//! wrote. And every primitive in a graph.

use std::time::Duration;

use clflow::batched;
use clflow::blas::{self, Diag};
use clflow::lapack::{Norm, Trans};
use clflow::ndarray::Array2;
use clflow::ops::{self, Reduction};
use clflow::random::{self, Generator};
use clflow::{Event, Gate, Graph, Matrix, Queue, Real, Result, Scalar, Uplo, Vector, lapack, map};

use crate::support::*;

/// Everything that a primitive might read or write.
struct Operands<T> {
    a: Matrix<T>,
    b: Matrix<T>,
    c: Matrix<T>,
    x: Vector<T>,
    y: Vector<T>,
    number: Scalar<T>,
    index: Scalar<i64>,
    info: Scalar<i32>,
    pivots: Vector<i32>,
    rank: Scalar<i32>,
    size: Scalar<T>,
}

impl<T: Real> Operands<T> {
    /// Operands that hold NaN until the returned event, which comes after `deps`.
    fn new(queue: &Queue, n: usize, deps: &[&Event]) -> (Self, Event) {
        let mut written = Vec::new();
        let mut late = |contents: Array2<T>| {
            let mut matrix = Matrix::from_ndarray(queue, &nans(contents.nrows(), contents.ncols())).unwrap();
            written.push(ops::copy(queue, Matrix::from_ndarray(queue, &contents).unwrap(), &mut matrix, deps).unwrap());
            matrix
        };
        let ascending = Array2::from_shape_fn((n, 1), |(i, _)| real(i as f64 - 3.5));
        let operands = Self {
            a: late(positive_definite(n, 1)),
            b: late(random(n, n, 2)),
            c: late(random(n, n, 3)),
            x: late(ascending).into_buffer(),
            y: late(random(n, 1, 4)).into_buffer(),
            number: nan_scalar(queue),
            index: Scalar::new(queue, -7).unwrap(),
            info: Scalar::new(queue, -7).unwrap(),
            pivots: Vector::zeros(queue, n).unwrap(),
            rank: Scalar::new(queue, -7).unwrap(),
            size: Scalar::new(queue, real(3.0)).unwrap(),
        };
        (operands, Event::join(written).unwrap())
    }

    /// Every value after `done`, as bits.
    fn contents(&self, queue: &Queue, done: &Event) -> Vec<u64> {
        let mut reals = vec![self.number.get(queue, &[done]).unwrap()];
        reals.extend([&self.a, &self.b, &self.c].into_iter().flat_map(|a| a.to_ndarray(queue, &[done]).unwrap()));
        reals.extend([&self.x, &self.y].into_iter().flat_map(|x| x.to_ndarray(queue, &[done]).unwrap()));
        let integers = [self.index.get(queue, &[done]).unwrap() as u64, self.info.get(queue, &[done]).unwrap() as u64];
        reals.into_iter().map(|x| x.into_f64().to_bits()).chain(integers).collect()
    }
}

type Primitive<T> = fn(&Queue, &mut Operands<T>, &[&Event]) -> Result<Event>;

#[rustfmt::skip]
fn primitives<T: Real>() -> Vec<(&'static str, Primitive<T>)> {
    const LOWER: Uplo = Uplo::Lower;
    vec![
        ("gemm", |q, o, deps| blas::gemm(q, T::ONE, &o.a, &o.b, T::ONE, &mut o.c, deps)),
        ("syrk", |q, o, deps| blas::syrk(q, LOWER, T::ONE, &o.b, T::ONE, &mut o.c, deps)),
        ("gemv", |q, o, deps| blas::gemv(q, T::ONE, &o.b, &o.x, T::ONE, &mut o.y, deps)),
        ("trsm", |q, o, deps| blas::trsm(q, LOWER, Diag::NonUnit, T::ONE, &o.a, &mut o.b, deps)),
        ("dot", |q, o, deps| blas::dot(q, &o.x, &o.y, &mut o.number, deps)),
        ("nrm2", |q, o, deps| blas::nrm2(q, &o.x, &mut o.number, deps)),
        ("axpy", |q, o, deps| blas::axpy(q, T::ONE, &o.x, &mut o.y, deps)),
        ("scale", |q, o, deps| blas::scale(q, real(2.0), &mut o.b, deps)),
        ("iamin", |q, o, deps| blas::iamin(q, &o.y, &mut o.index, deps)),
        ("iamax", |q, o, deps| blas::iamax(q, &o.y, &mut o.index, deps)),
        ("fill", |q, o, deps| ops::fill(q, &mut o.c, T::ONE, deps)),
        ("copy", |q, o, deps| ops::copy(q, o.b.t(), &mut o.c, deps)),
        ("cast", |q, o, deps| ops::cast(q, &o.b, &mut o.c, deps)),
        ("multiply", |q, o, deps| ops::multiply(q, &o.b, &mut o.c, deps)),
        ("divide", |q, o, deps| ops::divide(q, &o.b, &mut o.c, deps)),
        ("mirror", |q, o, deps| ops::mirror(q, LOWER, &mut o.c, deps)),
        ("keep_triangle", |q, o, deps| ops::keep_triangle(q, LOWER, &mut o.c, deps)),
        ("uniform", |q, o, deps| random::uniform(q, &mut Generator::new(1), T::ZERO, T::ONE, &mut o.c, deps)),
        ("normal", |q, o, deps| random::normal(q, &mut Generator::new(1), T::ZERO, T::ONE, &mut o.c, deps)),
        ("reduce", |q, o, deps| ops::reduce(q, Reduction::Sum, &o.b, &mut o.number, deps)),
        ("reduce_rows", |q, o, deps| ops::reduce_rows(q, Reduction::Max, &o.b, &mut o.y, deps)),
        ("reduce_cols", |q, o, deps| ops::reduce_cols(q, Reduction::Mean, &o.b, &mut o.y, deps)),
        ("diagonal_min", |q, o, deps| ops::diagonal_min(q, &o.b, &mut o.number, deps)),
        ("first_above", |q, o, deps| ops::first_above(q, &o.x, T::ZERO, &mut o.index, deps)),
        ("sort", |q, o, deps| ops::sort(q, &o.x, &mut o.y, deps)),
        ("segmented_sum", |q, o, deps| {
            let segments = Vector::from_ndarray(q, &(0..o.b.nrows() as u32).map(|row| row % 3).collect::<Vec<_>>())?;
            ops::segmented_sum(q, &o.b, &segments, &mut o.c, deps)
        }),
        ("multiply_rows", |q, o, deps| ops::multiply_rows(q, &o.x, &mut o.c, deps)),
        ("multiply_cols", |q, o, deps| ops::multiply_cols(q, &o.x, &mut o.c, deps)),
        ("divide_rows", |q, o, deps| ops::divide_rows(q, &o.x, &mut o.c, deps)),
        ("divide_cols", |q, o, deps| ops::divide_cols(q, &o.x, &mut o.c, deps)),
        ("subtract_rows", |q, o, deps| ops::subtract_rows(q, &o.x, &mut o.c, deps)),
        ("subtract_cols", |q, o, deps| ops::subtract_cols(q, &o.x, &mut o.c, deps)),
        ("potrf", |q, o, deps| lapack::potrf(q, LOWER, &mut o.a, &mut o.info, deps)),
        ("potrs", |q, o, deps| lapack::potrs(q, LOWER, &o.a, &mut o.b, deps)),
        ("potri", |q, o, deps| lapack::potri(q, LOWER, &mut o.a, deps)),
        ("log_determinant", |q, o, deps| lapack::log_determinant(q, &o.a, &mut o.number, deps)),
        ("syevd", |q, o, deps| lapack::syevd(q, LOWER, &mut o.a, &mut o.y, &mut o.info, deps)),
        ("syevd_values", |q, o, deps| lapack::syevd_values(q, LOWER, &o.a, &mut o.y, &mut o.info, deps)),
        ("trmm", |q, o, deps| blas::trmm(q, LOWER, Diag::Unit, T::ONE, &o.a, &mut o.b, deps)),
        ("symm", |q, o, deps| blas::symm(q, LOWER, T::ONE, &o.a, &o.b, T::ONE, &mut o.c, deps)),
        ("trtri", |q, o, deps| lapack::trtri(q, LOWER, Diag::NonUnit, &mut o.a, &mut o.info, deps)),
        ("sygvd", |q, o, deps| lapack::sygvd(q, LOWER, &mut o.b, &mut o.a, &mut o.y, &mut o.info, deps)),
        ("getrf", |q, o, deps| lapack::getrf(q, &mut o.b, &mut o.pivots, &mut o.info, deps)),
        ("getrs", |q, o, deps| lapack::getrs(q, Trans::Yes, &o.a, &o.pivots, &mut o.b, deps)),
        ("getri", |q, o, deps| lapack::getri(q, &mut o.a, &o.pivots, deps)),
        ("determinant", |q, o, deps| lapack::determinant(q, &o.a, &o.pivots, &mut o.number, deps)),
        ("lange", |q, o, deps| lapack::lange(q, Norm::One, &o.a, &mut o.number, deps)),
        ("gecon", |q, o, deps| lapack::gecon(q, &o.a, &o.size, &mut o.number, deps)),
        ("lu_growth", |q, o, deps| lapack::lu_growth(q, &o.a, &o.size, &mut o.number, deps)),
        ("qr", |q, o, deps| lapack::qr(q, &o.a, &mut o.b, &mut o.c, &mut o.info, deps)),
        ("geqrf", |q, o, deps| lapack::geqrf(q, &mut o.b, &mut o.y, &mut o.info, deps)),
        ("orgqr", |q, o, deps| lapack::orgqr(q, &o.a, o.a.view().diagonal(), &mut o.c, deps)),
        ("ormqr", |q, o, deps| lapack::ormqr(q, Trans::No, &o.a, o.a.view().diagonal(), &mut o.c, deps)),
        ("svd", |q, o, deps| lapack::svd(q, &o.a, &mut o.b, &mut o.y, &mut o.c, &mut o.info, deps)),
        ("svd_values", |q, o, deps| lapack::svd_values(q, &o.b, &mut o.y, &mut o.info, deps)),
        ("pseudoinverse", |q, o, deps| lapack::pseudoinverse(q, &o.a, T::ZERO, &mut o.c, &mut o.info, deps)),
        ("least_squares", |q, o, deps| {
            let k = o.a.ncols() / 2;
            let (a, x) = (o.a.view().block(.., ..k)?, o.c.view_mut().block(..k, ..)?);
            let (values, rank) = (o.y.view_mut().slice(..k)?, &mut o.rank);
            lapack::least_squares(q, a, &o.b, T::ZERO, x, values, rank, &mut o.info, deps)
        }),
        ("batched gemm", |q, o, deps| {
            let (a, c) = (o.a.view().stack(o.a.nrows())?, o.c.view_mut().stack(o.a.nrows())?);
            batched::gemm(q, T::ONE, a, o.b.view().repeat(o.a.nrows()), T::ONE, c, deps)
        }),
        ("batched solve", |q, o, deps| {
            let (a, b) = (o.x.view().as_col().stack(o.x.len())?, o.b.view_mut().stack(o.x.len())?);
            batched::solve(q, a, b, &mut o.pivots, deps)
        }),
        ("map", |q, o, deps| map::apply(q, &o.b, &mut o.c, |x| x.sigmoid(), deps)),
        ("indirect gemv", |q, o, deps| blas::indirect::gemv(q, T::ONE, &o.b, &o.x, real::<T>(2.0), &mut o.y, deps)),
        ("gather_rows", |q, o, deps| ops::gather_rows(q, &o.y, &o.index, &mut o.number, deps)),
        ("download", |q, o, deps| Ok(o.b.download(q, deps)?.event().clone())),
    ]
}

// The other tests show that an ungated call is right, and the same call gives the same bits.
for_each_real! {
    fn every_primitive_returns_at_once_and_runs_only_when_its_gate_opens<T>(queue) {
        for n in [0, 70] {
            let gate = Gate::new(queue.context()).unwrap();
            let start = |primitive: Primitive<T>, deps: &[&Event]| {
                let (mut operands, written) = Operands::new(queue, n, deps);
                let done = primitive(queue, &mut operands, &[&written]).unwrap();
                (operands, done)
            };
            let held: Vec<_> =
                primitives().into_iter().map(|(_, primitive)| start(primitive, &[gate.event()])).collect();
            // These finish while the gate is closed, so they were not queued behind it.
            let free = primitives().into_iter().map(|(name, primitive)| (name, start(primitive, &[])));
            let expected: Vec<_> =
                free.map(|(name, (operands, done))| (name, operands.contents(queue, &done))).collect();

            std::thread::sleep(Duration::from_millis(20));
            for ((name, _), (_, done)) in expected.iter().zip(&held) {
                assert!(!done.is_complete().unwrap(), "{name} on {n} rows completed behind a closed gate");
            }
            gate.open();
            for ((name, expected), (operands, done)) in expected.iter().zip(&held) {
                assert!(operands.contents(queue, done) == *expected, "{name} on {n} rows differs after a gate");
            }
        }
    }
}

for_each_real! {
    fn every_primitive_gives_the_same_bits_when_it_is_replayed<T>(queue) {
        let cases = [0, 70].into_iter().flat_map(|n| primitives().into_iter().map(move |case| (n, case)));
        for (n, (name, primitive)) in cases.filter(|(_, (name, _))| *name != "download") {
            let [(mut direct, mut called), (mut recorded, mut replayed)] = [(); 2].map(|()| Operands::<T>::new(queue, n, &[]));
            let graph = Graph::record(queue, |queue| primitive(queue, &mut recorded, &[])).unwrap();
            // A new generator draws the same numbers again, where a graph goes on.
            for _ in 0..if ["uniform", "normal"].contains(&name) { 1 } else { 2 } {
                (called, replayed) = (primitive(queue, &mut direct, &[&called]).unwrap(), graph.replay(queue, &[&replayed]).unwrap());
                assert!(direct.contents(queue, &called) == recorded.contents(queue, &replayed), "{name} on {n} rows");
            }
        }
    }
}
