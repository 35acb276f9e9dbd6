//! The QR factorisation.

use clflow::lapack::{self, Trans};
use clflow::ndarray::{Array2, s};
use clflow::{Error, Queue, Real, Scalar, Vector};

use crate::kinds::*;
use crate::support::*;

fn factor<T: Real>(queue: &Queue, a: &Array2<T>, q_cols: usize, by_rows: bool) -> clflow::Result<[Array2<T>; 2]> {
    let ((rows, cols), mut info) = (a.dim(), Scalar::new(queue, 99)?);
    let (given, r_rows) = (Guarded::new(queue, a, by_rows), q_cols.max(rows.min(cols)));
    let [mut q, mut r] = [nans(rows, q_cols), nans(r_rows, cols)].map(|it| Guarded::new(queue, &it, by_rows));
    let done = lapack::qr(queue, given.view(), q.view_mut(), r.view_mut(), &mut info, &[])?;
    assert_same(&given.read(queue, &done), a);
    lapack::check(queue, &info, &[&done]).map(|()| [q, r].map(|it| it.read(queue, &done)))
}

for_each_real! {
    fn every_kind_is_factored_stably_column_by_column<T>(queue) {
        let tall = [(1025, 19), (2049, 11), (4097, 9), (8200, 35), (40_001, 17), (5, 0), (0, 5), (9, 300), (300, 140)];
        let many = [squares(&around(&[8, 32, 128, 256])), tall.to_vec(), vec![(530, 521)]].concat();
        for (case, (kind, shape)) in cases(&[(2, 2), (45, 45), (50, 21), (21, 50), (9000, 12)], &many).into_iter().enumerate() {
            let (a, what) = (kind.make::<T>(shape), format!("{kind:?} {shape:?}"));
            let q_cols = if case % 2 == 0 && shape.0 < 600 { shape.0 } else { shape.0.min(shape.1) };
            let [q, r] = factor(queue, &a, q_cols, case % 3 == 0).unwrap();
            assert_qr(&what, &a, &q, &r);
            if case % 5 == 0 {
                let [_, alone] = factor(queue, &a, 0, false).unwrap();
                assert_same(&alone, &r.slice(s![..shape.0.min(shape.1), ..]).to_owned());
            }
        }
    }
}

for_each_real! {
    fn the_compact_form_forms_and_applies_q<T>(queue) {
        for (kind, (rows, cols)) in cases(&[(20, 9)], &[(1, 1), (9, 20), (300, 270), (4, 0), (0, 4)]) {
            let (a, what, k) = (kind.make::<T>((rows, cols)), format!("{kind:?} {rows}×{cols}"), rows.min(cols));
            let (mut factors, mut tau) = (Guarded::new(queue, &a, rows % 2 == 0), Vector::zeros(queue, k).unwrap());
            let done = lapack::geqrf(queue, factors.view_mut(), &mut tau, &mut Scalar::new(queue, 0).unwrap(), &[]).unwrap();
            let r = triangle(clflow::Uplo::Upper, &factors.read(queue, &done), T::ZERO);
            let form = |cols| {
                let mut q = Guarded::new(queue, &nans(rows, cols), false);
                let formed = lapack::orgqr(queue, factors.view(), &tau, q.view_mut(), &[]).unwrap();
                q.read(queue, &formed)
            };
            let q = form(rows);
            assert_qr(&what, &a, &q, &r);
            assert_restores(&what, &form(k / 2), wide(&q).slice(s![.., ..k / 2]).to_owned());
            for (trans, q) in [(Trans::No, wide(&q)), (Trans::Yes, wide(&q).reversed_axes())] {
                let given = random::<T>(rows, 5, 3);
                let mut c = Guarded::new(queue, &given, true);
                let applied = lapack::ormqr(queue, trans, factors.view(), &tau, c.view_mut(), &[]).unwrap();
                assert_restores(&what, &c.read(queue, &applied), q.dot(&wide(&given)));
            }
        }
    }
}

for_each_real! {
    fn nan_and_wrong_shapes_are_errors<T>(queue) {
        for bad in [T::nan(), T::infinity()] {
            let mut a = random::<T>(40, 20, 1);
            a[(39, 7)] = bad;
            assert!(matches!(factor(queue, &a, 20, false), Err(Error::NonFinite { .. })));
        }
        assert!(matches!(factor(queue, &random::<T>(9, 4, 1), 5, false), Err(Error::Shape { .. })));
    }
}
