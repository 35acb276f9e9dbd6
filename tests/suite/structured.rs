//! trmm, symm, trtri and the generalised eigenproblem.

use clflow::blas::{self, Diag};
use clflow::ndarray::{Array2, array};
use clflow::{Error, Real, Scalar, Uplo, Vector, lapack};

use crate::kinds::*;
use crate::support::*;

/// A well-conditioned triangle as it is stored, with NaN wherever it must not be read, and as it is meant.
fn triangular<T: Real>(n: usize, uplo: Uplo, diag: Diag) -> (Array2<T>, Array2<T>) {
    let whole = (random::<f64>(n, n, 1) / n as f64 + Array2::<f64>::eye(n) * 6.0).mapv(real::<T>);
    let (mut stored, mut meant) = (triangle(uplo, &whole, T::nan()), triangle(uplo, &whole, T::ZERO));
    if diag == Diag::Unit {
        stored.diag_mut().fill(T::nan());
        meant.diag_mut().fill(T::ONE);
    }
    (stored, meant)
}

for_each_real! {
    fn a_triangle_multiplies_and_inverts<T>(queue) {
        for (case, n) in [0, 1, 5, 64, 65, 256, 257, 513].into_iter().enumerate() {
            for (uplo, diag) in [(Uplo::Lower, case % 2), (Uplo::Upper, 1 - case % 2)] {
                let (diag, what) = ([Diag::Unit, Diag::NonUnit][diag], format!("{n} {uplo:?}"));
                let ((stored, meant), given) = (triangular::<T>(n, uplo, diag), random::<T>(n, 3, 2));
                let (mut a, mut b) = (Guarded::new(queue, &stored, case < 4), Guarded::new(queue, &given, case % 3 == 0));
                let multiplied = blas::trmm(queue, uplo, diag, real(-2.0), a.view(), b.view_mut(), &[]).unwrap();
                assert_restores(&what, &b.read(queue, &multiplied), wide(&meant).dot(&wide(&given)) * -2.0);

                let mut info = Scalar::new(queue, 99).unwrap();
                let inverted = lapack::trtri(queue, uplo, diag, a.view_mut(), &mut info, &[]).unwrap();
                lapack::check(queue, &info, &[&inverted]).unwrap();
                let found = a.read(queue, &inverted);
                assert_eq!(found.mapv(T::is_nan), stored.mapv(T::is_nan));
                let inverse = Array2::from_shape_fn((n, n), |at| if found[at].is_nan() { meant[at] } else { found[at] });
                assert_solves(&what, meant.view(), &inverse, &Array2::eye(n));
            }
        }
    }
}

for_each_real! {
    fn a_triangle_with_no_inverse_says_why<T>(queue) {
        let invert = |a: Array2<f64>| {
            let (mut a, mut info) = (Guarded::new(queue, &a.mapv(real::<T>), false), Scalar::new(queue, 0).unwrap());
            let inverted = lapack::trtri(queue, Uplo::Lower, Diag::NonUnit, a.view_mut(), &mut info, &[]).unwrap();
            lapack::check(queue, &info, &[&inverted])
        };
        assert!(matches!(invert(array![[1.0, 0.0], [1.0, 0.0]]), Err(Error::Singular { pivot: 1, .. })));
        assert!(matches!(invert(array![[1.0, 0.0], [f64::NAN, 1.0]]), Err(Error::NonFinite { .. })));
    }
}

for_each_real! {
    fn symm_reads_one_triangle<T>(queue) {
        for ((uplo, by_rows), n) in triangles().zip([0, 7, 33, 70]) {
            let (a, b, old) = (positive_definite::<T>(n, 1), random::<T>(n, 4, 2), random::<T>(n, 4, 3));
            let [half, sides, mut c] = [&triangle(uplo, &a, T::nan()), &b, &old].map(|it| Guarded::new(queue, it, by_rows));
            let done = blas::symm(queue, uplo, real(2.0), half.view(), sides.view(), -T::ONE, c.view_mut(), &[]).unwrap();
            assert_restores("symm", &c.read(queue, &done), wide(&a).dot(&wide(&b)) * 2.0 - wide(&old));
        }
    }
}

for_each_real! {
    fn generalised_eigenvectors_are_orthonormal_in_b<T>(queue) {
        for ((uplo, by_rows), n) in triangles().zip([0, 5, 65, 130]) {
            let noise = random::<T>(n, n, 1);
            let (a, b) = (&noise + &noise.t(), positive_definite::<T>(n, 2));
            let solve = |b: &Array2<T>| {
                let [mut x, mut factor] = [&a, b].map(|it| Guarded::new(queue, &triangle(uplo, it, T::nan()), by_rows));
                let (mut values, mut info) = (Vector::zeros(queue, n)?, Scalar::new(queue, 99)?);
                let done = lapack::sygvd(queue, uplo, x.view_mut(), factor.view_mut(), &mut values, &mut info, &[])?;
                lapack::check(queue, &info, &[&done])?;
                Ok((values.to_ndarray(queue, &[])?.mapv(T::into_f64), wide(&x.read(queue, &done))))
            };
            let (values, x) = solve(&b).unwrap();
            assert!(values.to_vec().is_sorted());
            assert_restores("XᵀBX", &Array2::<T>::eye(n), x.t().dot(&wide(&b)).dot(&x));
            assert_restores("AX", &wide(&a).dot(&x).mapv(real::<T>), wide(&b).dot(&x) * &values);
            assert!(n == 0 || matches!(solve(&b.mapv(|x| -x)), Err(Error::NotPositiveDefinite { pivot: 0, .. })));
        }
    }
}
