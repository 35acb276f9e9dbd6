//! Coefficients and indices that are on the device.

use clflow::blas::{self, Diag, indirect};
use clflow::ndarray::{Array2, Axis, array};
use clflow::{Error, Event, Gate, Matrix, Queue, Real, Result, Scalar, Uplo, Vector, ops};

use crate::support::*;

/// Small integers, so that every order of summing gives the same bits.
fn integers<T: Real>(rows: usize, cols: usize, seed: u64) -> Array2<T> {
    random::<f64>(rows, cols, seed).mapv(|x| real(x.round()))
}

/// The same call with its coefficients on the host, and on the device.
type Pair<T> = (
    fn(&Queue, [T; 2], &Matrix<T>, &mut Matrix<T>) -> Result<Event>,
    fn(&Queue, [&Scalar<T>; 2], &Matrix<T>, &mut Matrix<T>) -> Result<Event>,
);

macro_rules! pair {
    (|$queue:ident, $alpha:ident, $beta:pat_param, $a:pat_param, $c:ident| $name:ident($($argument:expr),*)) => {
        (
            |$queue, [$alpha, $beta], $a, $c| blas::$name($queue, $($argument,)* &[]),
            |$queue, [$alpha, $beta], $a, $c| indirect::$name($queue, $($argument,)* &[]),
        )
    };
}

for_each_real! {
    fn device_coefficients_give_what_host_numbers_give<T>(queue) {
        let pairs: [Pair<T>; 7] = [
            pair!(|q, alpha, _, a, c| axpy(alpha, a, c)),
            pair!(|q, alpha, _, _, c| scale(alpha, c)),
            pair!(|q, alpha, beta, a, c| gemv(alpha, a, a.view().row(1)?, beta, c.view_mut().row(2)?)),
            pair!(|q, alpha, beta, a, c| gemm(alpha, a, a.t(), beta, c)),
            pair!(|q, alpha, beta, a, c| syrk(Uplo::Lower, alpha, a, beta, c)),
            pair!(|q, alpha, beta, a, c| syrk(Uplo::Upper, alpha, a, beta, c.view_mut().t())),
            pair!(|q, alpha, _, a, c| trsm(Uplo::Lower, Diag::Unit, alpha, a, c)),
        ];
        let (a, c, unusable) = (integers::<T>(9, 9, 1), integers::<T>(9, 9, 2), nans::<T>(9, 9));
        for (coefficients, a, c) in [([2.0, -3.0], &a, &c), ([0.0, 2.0], &unusable, &c), ([-1.0, 0.0], &a, &unusable)] {
            let (coefficients, a) = (coefficients.map(real::<T>), Matrix::from_ndarray(queue, a).unwrap());
            let [alpha, beta] = coefficients.map(|value| Scalar::new(queue, value).unwrap());
            for (index, (on_host, on_device)) in pairs.iter().enumerate() {
                let [mut expected, mut got] = [(); 2].map(|()| Matrix::from_ndarray(queue, c).unwrap());
                let done = [on_host(queue, coefficients, &a, &mut expected), on_device(queue, [&alpha, &beta], &a, &mut got)];
                let done = Event::join(done.map(Result::unwrap)).unwrap();
                eprintln!("call {index} with {coefficients:?}");
                // Adding zero makes the two zeros alike.
                let read = |it: &Matrix<T>| it.to_ndarray(queue, &[&done]).unwrap().mapv(|x| real::<T>(x.into_f64() + 0.0));
                assert_same(&read(&got), &read(&expected));
            }
        }
    }
}

#[test]
fn a_coefficient_is_read_when_the_work_runs_and_is_tracked() {
    let (queue, gate) = (queue(), Gate::new(queue().context()).unwrap());
    let (a, mut alpha) = (Matrix::<f32>::identity(queue, 2).unwrap(), nan_scalar(queue));
    let mut c = Matrix::zeros(queue, 2, 2).unwrap();
    let set = alpha.set(queue, 3.0, &[gate.event()]).unwrap();
    assert!(matches!(indirect::gemm(queue, &alpha, &a, &a, 0.0, &mut c, &[]), Err(Error::Hazard { .. })));
    let done = indirect::gemm(queue, &alpha, &a, &a, 0.0, &mut c, &[&set]).unwrap();
    gate.open();
    assert_eq!(c.to_ndarray(queue, &[&done]).unwrap(), array![[3.0, 0.0], [0.0, 3.0]]);
    assert!(
        indirect::scale(queue, &c.element((0, 0)).unwrap(), &mut c, &[]).unwrap_err().to_string().contains("overlaps")
    );
    assert!(matches!(indirect::axpy(queue, &alpha, &alpha, &mut c, &[]), Err(Error::Shape { .. })));
}

for_each_real! {
    fn device_indices_gather_and_swap_rows<T>(queue) {
        for (cols, [a_by_rows, out_by_rows]) in [0, 1, 2100].into_iter().flat_map(|cols| orders().map(move |order| (cols, order))) {
            let mut values = random::<T>(5, cols, 1);
            let (mut a, mut out) = (Guarded::new(queue, &values, a_by_rows), Guarded::new(queue, &random(6, cols, 2), out_by_rows));
            let indices = Vector::from_ndarray(queue, &[4, 0, 4, -1, 5, i64::MAX]).unwrap();
            let gathered = ops::gather_rows(queue, a.view(), &indices, out.view_mut(), &[]).unwrap();
            let mut expected = values.select(Axis(0), &[4, 0, 4]);
            expected.append(Axis(0), nans(3, cols).view()).unwrap();
            assert_same(&out.read(queue, &gathered), &expected);

            let mut done = gathered;
            for (row, place) in [(1, 0), (0, 1), (2, 3), (2, 4)] {
                done = ops::swap_rows(queue, a.view_mut(), row, &indices.element(place).unwrap(), &[&done]).unwrap();
            }
            values = values.select(Axis(0), &[0, 4, 2, 3, 1]);
            assert_same(&a.read(queue, &done), &values);
            assert!(matches!(ops::swap_rows(queue, a.view_mut(), 5, &indices.element(0).unwrap(), &[]), Err(Error::Shape { .. })));
            assert!(matches!(ops::gather_rows(queue, out.view(), &indices, a.view_mut(), &[]), Err(Error::Shape { .. })));
        }
    }
}
