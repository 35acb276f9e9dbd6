//! Every primitive and some fits, each with its reference. A case gives its relative error.

use ndarray::{Array1, Array2, Axis, s};

use super::factorisations;
use super::reference::{Data, N, distance, lower, scattered};
use crate::array::{Matrix, Real, Scalar, Uplo, Vector};
use crate::binning::{Binning, histogram};
use crate::blas::{self, Diag, indirect};
use crate::error::Result;
use crate::ops::{self, Reduction};
use crate::random::{self, Generator};
use crate::{Batch, Graph, LinearRegression, Solver, host, lapack, map};

type Case<T> = (&'static str, fn(&Data<'_, T>) -> Result<f64>);

const LOWER: Uplo = Uplo::Lower;

#[rustfmt::skip]
pub(super) fn all<T: Real>() -> Vec<Case<T>> {
    vec![
        ("fill", |d| d.in_b(Array2::ones((N, N)), |q, b| ops::fill(q, b, T::ONE, &[]))),
        ("copy", |d| d.in_b(d.a.t().to_owned(), |q, b| ops::copy(q, d.matrix(&d.a)?.t(), b, &[]))),
        ("cast", |d| d.in_b(d.a.clone(), |q, b| ops::cast(q, Matrix::from_ndarray(q, &d.a.mapv(|a| a as f32))?, b, &[]))),
        ("axpy", |d| d.in_b(&d.b - &d.a, |q, b| blas::axpy(q, -T::ONE, d.matrix(&d.a)?, b, &[]))),
        ("scale", |d| d.in_b(-&d.b, |q, b| blas::scale(q, -T::ONE, b, &[]))),
        ("multiply", |d| d.in_b(&d.b * &d.a, |q, b| ops::multiply(q, d.matrix(&d.a)?, b, &[]))),
        ("divide", |d| d.in_b(&d.b / &d.a, |q, b| ops::divide(q, d.matrix(&d.a)?, b, &[]))),
        ("multiply_rows", |d| d.in_b(&d.b * &d.x, |q, b| ops::multiply_rows(q, d.vector()?, b, &[]))),
        ("multiply_cols", |d| d.in_b(&d.b * &d.x.t(), |q, b| ops::multiply_cols(q, d.vector()?, b, &[]))),
        ("divide_rows", |d| d.in_b(&d.b / &d.x, |q, b| ops::divide_rows(q, d.vector()?, b, &[]))),
        ("divide_cols", |d| d.in_b(&d.b / &d.x.t(), |q, b| ops::divide_cols(q, d.vector()?, b, &[]))),
        ("subtract_rows", |d| d.in_b(&d.b - &d.x, |q, b| ops::subtract_rows(q, d.vector()?, b, &[]))),
        ("subtract_cols", |d| d.in_b(&d.b - &d.x.t(), |q, b| ops::subtract_cols(q, d.vector()?, b, &[]))),
        ("keep_triangle", |d| d.in_b(lower(&d.b), |q, b| ops::keep_triangle(q, LOWER, b, &[]))),
        ("mirror", |d| d.in_b(mirrored(&d.b), |q, b| ops::mirror(q, LOWER, b, &[]))),
        ("gather_rows", |d| d.in_b(d.a.slice(s![..;-1, ..]).to_owned(), |q, b| {
            ops::gather_rows(q, d.matrix(&d.a)?, Vector::from_ndarray(q, &Vec::from_iter((0..N as i64).rev()))?, b, &[])
        })),
        ("swap_rows", |d| d.in_b(d.b.select(Axis(0), &Vec::from_iter([1, 0].into_iter().chain(2..N))), |q, b| {
            ops::swap_rows(q, b, 0, &Scalar::new(q, 1)?, &[])
        })),
        ("map", |d| d.in_b(d.b.mapv(|b| b.exp().max(b.cos())), |q, b| {
            map::apply_in_place(q, b, |b| b.exp().maximum(b.cos()), &[])
        })),
        ("map with a sum", |d| d.in_number(d.a.abs().sum(), |q, out| {
            let (a, map) = (d.matrix(&d.a)?, map::Map::new());
            map.sum(map.read(&a).abs(), out);
            map.run(q, &[])
        })),
        ("reduce", |d| d.in_number(d.a.pow2().sum(), |q, out| {
            ops::reduce(q, Reduction::SumOfSquares, d.matrix(&d.a)?, out, &[])
        })),
        ("reduce_rows", |d| d.in_x(column(d.a.sum_axis(Axis(1))), |q, x| {
            ops::reduce_rows(q, Reduction::Sum, d.matrix(&d.a)?, x, &[])
        })),
        ("reduce_cols", |d| d.in_x(column(d.a.fold_axis(Axis(0), 0.0, |most, a| a.max(*most))), |q, x| {
            ops::reduce_cols(q, Reduction::Max, d.matrix(&d.a)?, x, &[])
        })),
        ("diagonal_min", |d| d.in_number(d.a.diag().fold(1.0, |least, a| a.min(least)), |q, out| {
            ops::diagonal_min(q, d.matrix(&d.a)?, out, &[])
        })),
        ("dot", |d| d.in_number(d.x.pow2().sum(), |q, out| blas::dot(q, d.vector()?, d.vector()?, out, &[]))),
        ("nrm2", |d| d.in_number(d.x.pow2().sum().sqrt(), |q, out| blas::nrm2(q, d.vector()?, out, &[]))),
        ("iamax", |d| d.in_index(first_least(-d.x.abs()), |q, index| blas::iamax(q, d.vector()?, index, &[]))),
        ("iamin", |d| d.in_index(first_least(d.x.abs()), |q, index| blas::iamin(q, d.vector()?, index, &[]))),
        ("first_above", |d| d.in_index(Some(2), |q, index| {
            ops::first_above(q, Vector::from_ndarray(q, &[-T::ONE, T::ZERO, T::ONE])?, T::ZERO, index, &[])
        })),
        ("gemv", |d| d.in_x(d.a.dot(&d.x) + &d.x, |q, y| blas::gemv(q, T::ONE, d.matrix(&d.a)?, d.vector()?, T::ONE, y, &[]))),
        ("gemv, transposed", |d| d.in_x(d.a.t().dot(&d.x), |q, y| {
            blas::gemv(q, T::ONE, d.matrix(&d.a)?.t(), d.vector()?, T::ZERO, y, &[])
        })),
        ("gemm", |d| d.in_b(d.a.dot(&d.a) - &d.b, |q, c| {
            blas::gemm(q, T::ONE, d.matrix(&d.a)?, d.matrix(&d.a)?, -T::ONE, c, &[])
        })),
        ("gemm, transposed", |d| d.in_b(d.a.t().dot(&d.b), |q, c| {
            indirect::gemm(q, &Scalar::new(q, T::ONE)?, d.matrix(&d.a)?.t(), d.matrix(&d.b)?, T::ZERO, c, &[])
        })),
        ("syrk", |d| d.in_b(lower(&d.a.dot(&d.a.t())) + &d.b, |q, c| blas::syrk(q, LOWER, T::ONE, d.matrix(&d.a)?, T::ONE, c, &[]))),
        ("trsm", |d| solved(d, &d.factor, |q, b| blas::trsm(q, LOWER, Diag::NonUnit, T::ONE, d.matrix(&d.factor)?, b, &[]))),
        ("potrs", |d| solved(d, &d.definite, |q, b| lapack::potrs(q, LOWER, d.matrix(&d.factor)?, b, &[]))),
        ("potrf", |d| {
            let found = d.changed(&d.definite, |q, a| lapack::potrf(q, LOWER, a, &mut Scalar::new(q, 0)?, &[]))?;
            Ok(distance(lower(&found).view(), d.factor.view()))
        }),
        ("potri", |d| {
            let inverse = mirrored(&d.changed(&d.factor, |q, a| lapack::potri(q, LOWER, a, &[]))?);
            Ok(distance(inverse.dot(&d.definite).view(), Array2::eye(N).view()))
        }),
        ("log_determinant", |d| d.in_number(2.0 * d.factor.diag().ln().sum(), |q, out| {
            lapack::log_determinant(q, d.matrix(&d.factor)?, out, &[])
        })),
        ("syevd", eigenvectors),
        ("syevd_values", eigenvalues),
        ("trmm", |d| d.in_b(d.factor.dot(&d.b), |q, b| blas::trmm(q, LOWER, Diag::NonUnit, T::ONE, d.matrix(&d.factor)?, b, &[]))),
        ("symm", |d| d.in_b(d.definite.dot(&d.a), |q, c| blas::symm(q, LOWER, T::ONE, d.matrix(&d.definite)?, d.matrix(&d.a)?, T::ZERO, c, &[]))),
        ("trtri", |d| {
            let inverse = d.changed(&d.factor, |q, a| lapack::trtri(q, LOWER, Diag::NonUnit, a, &mut Scalar::new(q, 0)?, &[]))?;
            Ok(distance(lower(&inverse).dot(&d.factor).view(), Array2::eye(N).view()))
        }),
        ("getrf, getrs", factorisations::lu),
        ("qr", factorisations::qr),
        ("svd", factorisations::svd),
        ("batched", factorisations::stacks),
        ("random fills", random_fills),
        ("histogram", histograms),
        ("graph", |d| d.in_x(16.0 * &d.x, |q, x| {
            let graph = Graph::record(q, |q| (0..2).try_for_each(|_| blas::scale(q, T::from_f64(2.0), &mut *x, &[]).map(drop)))?;
            graph.replay(q, &[&graph.replay(q, &[])?])
        })),
        ("upload and host task", |d| d.in_b(-&d.a, |q, b| {
            let sent = host::upload(q, d.a.mapv(T::from_f64), &mut *b, &[])?;
            let negated = host::task(q, &mut *b, &[sent.event()], |mut b| {
                b.mapv_inplace(|b| -b);
                Ok(())
            })?;
            blas::scale(q, T::ONE, b, &[&negated])
        })),
        ("fit", |d| fit(d, 5, Solver::Auto, false)),
        ("weighted fit", |d| fit(d, 71, Solver::Auto, true)),
        ("spectral fit", |d| fit(d, 71, Solver::Spectral, true)),
    ]
}

fn column(values: Array1<f64>) -> Array2<f64> {
    values.insert_axis(Axis(1))
}

fn mirrored(a: &Array2<f64>) -> Array2<f64> {
    Array2::from_shape_fn(a.dim(), |(i, j)| a[(i.max(j), i.min(j))])
}

fn first_least(x: Array2<f64>) -> Option<usize> {
    x.iter().enumerate().min_by(|a, b| a.1.total_cmp(b.1)).map(|(index, _)| index)
}

/// How far `a` times what `solve` makes of `b` is from `b`.
fn solved<T: Real>(
    d: &Data<'_, T>,
    a: &Array2<f64>,
    solve: impl FnOnce(&crate::Queue, &mut Matrix<T>) -> Result<crate::Event>,
) -> Result<f64> {
    Ok(distance(a.dot(&d.changed(&d.b, solve)?).view(), d.b.view()))
}

/// The sum of the errors in A = V·Λ·Vᵀ and VᵀV = I.
fn eigenvectors<T: Real>(d: &Data<'_, T>) -> Result<f64> {
    let mut values = d.vector()?;
    let v = d.changed(&d.definite, |q, a| lapack::syevd(q, LOWER, a, &mut values, &mut Scalar::new(q, 0)?, &[]))?;
    let rebuilt = (&v * &d.read(&values, &Default::default())?.t()).dot(&v.t());
    Ok(distance(rebuilt.view(), d.definite.view()) + distance(v.t().dot(&v).view(), Array2::eye(N).view()))
}

/// The matrix of min(i, j), counted from 1, has its eigenvalues in closed form.
fn eigenvalues<T: Real>(d: &Data<'_, T>) -> Result<f64> {
    let a = Array2::from_shape_fn((N, N), |(i, j)| (i.min(j) + 1) as f64);
    let angle = |k: usize| (2 * (N - k) - 1) as f64 * std::f64::consts::PI / (4 * N + 2) as f64;
    let expected = Array2::from_shape_fn((N, 1), |(k, _)| 0.25 / angle(k).sin().powi(2));
    d.in_x(expected, |q, values| lapack::syevd_values(q, LOWER, d.matrix(&a)?, values, &mut Scalar::new(q, 0)?, &[]))
}

/// 0 if the bits are Philox's and the first two moments lie within five standard errors, and otherwise 1.
fn random_fills<T: Real>(d: &Data<'_, T>) -> Result<f64> {
    // The known answer of Random123 for a key and a counter of zero.
    const PHILOX: [u32; 4] = [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8];

    let (generator, mut words) = (&mut Generator::new(0), Vector::zeros(d.queue, 4)?);
    let drawn = random::bits(d.queue, generator, &mut words, &[])?;
    let uniform = d.changed(&d.b, |q, b| random::uniform(q, generator, -T::ONE, T::ONE, b, &[]))? * 3.0_f64.sqrt();
    let normal = d.changed(&d.b, |q, b| random::normal(q, generator, T::ZERO, T::ONE, b, &[]))?;
    let is_standard = |x: &Array2<f64>| x.sum().abs() < 5.0 * N as f64 && (x.var(0.0) - 1.0).abs() < 7.0 / N as f64;
    let is_right =
        words.to_ndarray(d.queue, &[&drawn])?.to_vec() == PHILOX && is_standard(&uniform) && is_standard(&normal);
    Ok(f64::from(!is_right))
}

fn histograms<T: Real>(d: &Data<'_, T>) -> Result<f64> {
    let binned =
        Binning::new().bin(d.queue, Batch::unlabelled(&Array1::from_shape_fn(N, |i| T::from_f64((i % 7) as f64))))?;
    let expected = Array2::from_shape_fn((7, 2), |(bin, _)| d.x.slice(s![bin..;7, 0]).sum());
    let found =
        d.changed(&Array2::zeros((7, 2)), |q, out| histogram(q, &binned, d.vector()?, d.vector()?, None, out, &[]))?;
    Ok(distance(found.view(), expected.view()))
}

/// Each row comes twice, with opposite noise, so the least-squares solution is known exactly.
fn fit<T: Real>(d: &Data<'_, T>, features: usize, solver: Solver, is_weighted: bool) -> Result<f64> {
    let (rows, truth) = (10_007, (scattered(features, 1, 5) * 4.0).round());
    let twice = |a: Array2<f64>, sign: f64| ndarray::concatenate![Axis(0), a, sign * &a];
    let x = twice(scattered(rows, features, 6) + 2.0, 1.0);
    let y = x.dot(&truth) + 3.0 + twice(scattered(rows, 1, 7), -1.0);
    let [x, y, weights] = [x, y, twice(scattered(rows, 1, 8).abs(), 1.0)].map(|a| a.mapv(T::from_f64));
    let batch = if is_weighted { Batch::new(&x, &y).weights(&weights) } else { Batch::new(&x, &y) };
    let model = LinearRegression::new().solver(solver).fit_batch(d.queue, batch)?;
    Ok(distance(model.coefficients().mapv(T::into_f64).view(), truth.view()))
}
