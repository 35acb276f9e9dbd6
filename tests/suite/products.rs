//! gemm, syrk, gemv and trsm.

use clflow::blas::{self, Diag};
use clflow::ndarray::{Array2, Zip};
use clflow::{Error, Matrix, Real};

use crate::support::*;

/// Register tiles, group tiles and cache blocks.
fn sides() -> Vec<usize> {
    around(&[6, 8, 16, 32, 64, 192, 256])
}

/// (α, β, C), with C all NaN where β is zero.
fn updates<T: Real>(rows: usize, cols: usize) -> [(T, T, Array2<T>); 2] {
    [(T::ONE, T::ZERO, nans(rows, cols)), (real(-0.7), real(1.3), random(rows, cols, 3))]
}

#[track_caller]
fn check<T: Real>(product: Exact, terms: usize, (alpha, beta, before): (T, T, T), after: T) {
    let scaled = product.times(alpha.into_f64());
    (if beta == T::ZERO { scaled } else { scaled.plus(beta, before) }).check(after, sum_bound(terms));
}

for_each_real! {
    fn gemm_matches_the_oracle_in_every_layout<T>(queue) {
        let shapes =
            sides().into_iter().chain(767..=769).flat_map(|side| [(side, 19, 21), (35, side, 21), (35, 19, side)]);
        for (m, n, k) in shapes.chain([(200, 130, 300)]) {
            let (a, b) = (random::<T>(m, k, 1), random::<T>(k, n, 2));
            let product = exact_product(a.view(), b.view());
            for [a_by_rows, b_by_rows, c_by_rows] in orders() {
                let (a, b) = (Guarded::new(queue, &a, a_by_rows), Guarded::new(queue, &b, b_by_rows));
                for (alpha, beta, before) in updates::<T>(m, n) {
                    let mut c = Guarded::new(queue, &before, c_by_rows);
                    let done = blas::gemm(queue, alpha, a.view(), b.view(), beta, c.view_mut(), &[]).unwrap();
                    Zip::from(&product).and(&before).and(&c.read(queue, &done)).for_each(
                        |&product, &before, &after| {
                            check(product, k, (alpha, beta, before), after);
                        },
                    );
                }
            }
        }
    }
}

for_each_real! {
    fn syrk_updates_one_triangle_and_leaves_the_other<T>(queue) {
        for (n, k) in sides().into_iter().flat_map(|side| [(side, 9), (35, side)]) {
            let a = random::<T>(n, k, 1);
            let product = exact_product(a.view(), a.t());
            for ((uplo, c_by_rows), a_by_rows) in triangles().flat_map(|c| [(c, false), (c, true)]) {
                for (alpha, beta, before) in updates::<T>(n, n) {
                    let mut c = Guarded::new(queue, &triangle(uplo, &before, real(7.0)), c_by_rows);
                    let done = blas::syrk(
                        queue,
                        uplo,
                        alpha,
                        Guarded::new(queue, &a, a_by_rows).view(),
                        beta,
                        c.view_mut(),
                        &[],
                    );
                    for (at, &after) in c.read(queue, &done.unwrap()).indexed_iter() {
                        match in_triangle(uplo, at) {
                            true => check(product[at], k, (alpha, beta, before[at]), after),
                            false => assert_eq!(after, real(7.0)),
                        }
                    }
                }
            }
        }
    }
}

for_each_real! {
    fn gemv_matches_the_oracle_in_every_layout<T>(queue) {
        for (m, n) in around(&[8, 32, 256, 512, 16384]).into_iter().flat_map(|side| [(side, 5), (5, side)]) {
            let (a, x) = (random::<T>(m, n, 1), random::<T>(n, 1, 2));
            let product = exact_product(a.view(), x.view());
            for [a_by_rows, strided] in orders() {
                let (a, x) = (Guarded::new(queue, &a, a_by_rows), Guarded::new(queue, &x, strided));
                for (alpha, beta, before) in updates::<T>(m, 1) {
                    let mut y = Guarded::new(queue, &before, strided);
                    let done = blas::gemv(
                        queue,
                        alpha,
                        a.view(),
                        x.view().col(0).unwrap(),
                        beta,
                        y.view_mut().col(0).unwrap(),
                        &[],
                    );
                    Zip::from(&product).and(&before).and(&y.read(queue, &done.unwrap())).for_each(
                        |&product, &before, &after| {
                            check(product, n.min(64), (alpha, beta, before), after);
                        },
                    );
                }
            }
        }
    }
}

for_each_real! {
    fn alpha_zero_never_reads_the_factors<T>(queue) {
        let (nan, before) = (Matrix::from_ndarray(queue, &nans::<T>(5, 5)).unwrap(), random::<T>(5, 5, 1));
        let mut c = Matrix::from_ndarray(queue, &before).unwrap();
        let done = blas::gemm(queue, T::ZERO, &nan, &nan, real(2.0), &mut c, &[]).unwrap();
        let column = c.view_mut().col(0).unwrap();
        let done = blas::gemv(queue, T::ZERO, &nan, nan.view().diagonal(), T::ONE, column, &[&done]).unwrap();
        assert_eq!(c.to_ndarray(queue, &[&done]).unwrap(), &before + &before);
    }
}

for_each_real! {
    fn trsm_leaves_a_small_residual<T>(queue) {
        let shapes =
            around(&[64, 128, 192]).into_iter().map(|n| (n, 3)).chain(around(&[16]).into_iter().map(|cols| (70, cols)));
        for (n, cols) in shapes {
            let (full, b, alpha) = (positive_definite::<T>(n, 1), random::<T>(n, cols, 2), real::<T>(-0.5));
            for ((uplo, a_by_rows), [b_by_rows, unit]) in triangles().flat_map(|a| orders().map(move |rest| (a, rest)))
            {
                let (mut stored, mut meant) = (triangle(uplo, &full, T::nan()), triangle(uplo, &full, T::ZERO));
                if unit {
                    stored.diag_mut().fill(T::nan());
                    meant.diag_mut().fill(T::ONE);
                }
                let (a, mut x) = (Guarded::new(queue, &stored, a_by_rows), Guarded::new(queue, &b, b_by_rows));
                let diag = if unit { Diag::Unit } else { Diag::NonUnit };
                let solved = blas::trsm(queue, uplo, diag, alpha, a.view(), x.view_mut(), &[]).unwrap();
                let product = exact_product(meant.view(), x.read(queue, &solved).view());
                Zip::from(&product).and(&b).for_each(|product, &b| product.check(alpha * b, sum_bound(n)));
            }
        }
    }
}

#[test]
fn a_shape_error_gives_the_shapes_and_the_callers_line() {
    let [a, b, mut c] = [(3, 4), (5, 2), (3, 2)].map(|(rows, cols)| Matrix::<f32>::zeros(queue(), rows, cols).unwrap());
    let (error, line) = (blas::gemm(queue(), 1.0, &a, &b, 0.0, &mut c, &[]).unwrap_err(), line!());
    let expected = format!("gemm: A is 3×4 but B is 5×2; A's columns must equal B's rows (at {}:{line})", file!());
    assert_eq!(error.to_string(), expected);

    let (q, lower, column) = (queue(), clflow::Uplo::Lower, a.view().col(0).unwrap());
    let refused = [
        blas::gemm(q, 1.0, &a, a.t(), 0.0, &mut c, &[]),
        blas::syrk(q, lower, 1.0, &a, 0.0, &mut c, &[]),
        blas::gemv(q, 1.0, &a, column, 0.0, c.view_mut().col(0).unwrap(), &[]),
        blas::trsm(q, lower, Diag::Unit, 1.0, &a, &mut c, &[]),
        blas::axpy(q, 1.0, &a, &mut c, &[]),
        blas::dot(q, column, b.view().col(0).unwrap(), &mut nan_scalar(q), &[]),
        clflow::ops::divide_cols(q, column, &mut c, &[]),
        clflow::ops::mirror(q, lower, &mut c, &[]),
        clflow::ops::reduce_rows(q, clflow::ops::Reduction::Sum, &b, c.view_mut().col(0).unwrap(), &[]),
    ];
    for outcome in refused {
        assert!(matches!(outcome, Err(Error::Shape { at, .. }) if at.location.file() == file!()), "{outcome:?}");
    }
}
