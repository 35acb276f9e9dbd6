//! Elementwise operations and broadcasts. Each rounds once, so the oracle is the host's own arithmetic, bit for bit.

use clflow::ndarray::{Array2, Zip, array};
use clflow::{Error, Event, MatMut, MatRef, Matrix, Queue, Result, VecRef, Vector, blas, ops};

use crate::support::*;

/// Either side of each tile's edge, for tall, wide and square tiles.
fn shapes() -> Vec<(usize, usize)> {
    let tall = around(&[256, 2048, 16384]).into_iter().map(|rows| (rows, 3));
    let square = around(&[32, 64, 128]).into_iter().map(|side| (side, side + 1));
    tall.chain(square).chain([(3, 0), (1, 5000), (5000, 1), (2, 9000)]).collect()
}

type Binary<T> = fn(&Queue, MatRef<T>, MatMut<T>) -> Result<Event>;
type Broadcast<T> = fn(&Queue, VecRef<T>, MatMut<T>) -> Result<Event>;
type Oracle<T> = fn(T, T) -> T;

for_each_real! {
    fn every_element_is_rounded_once<T>(queue) {
        let operations: [(Binary<T>, Oracle<T>); 6] = [
            (|queue, x, y| blas::axpy(queue, real(0.3), x, y, &[]), |x, y| real::<T>(0.3).mul_add(x, y)),
            (|queue, _, y| blas::scale(queue, real(0.3), y, &[]), |_, y| real::<T>(0.3) * y),
            (|queue, x, y| ops::multiply(queue, x, y, &[]), |x, y| y * x),
            (|queue, x, y| ops::divide(queue, x, y, &[]), |x, y| y / x),
            (|queue, x, y| ops::copy(queue, x, y, &[]), |x, _| x),
            (|queue, _, y| ops::fill(queue, y, real(0.3), &[]), |_, _| real(0.3)),
        ];
        for (rows, cols) in shapes() {
            let (x, y) = (random::<T>(rows, cols, 1), random::<T>(rows, cols, 2));
            for (operation, oracle) in operations {
                let expected = Zip::from(&x).and(&y).map_collect(|&x, &y| oracle(x, y));
                for [x_by_rows, y_by_rows] in orders() {
                    let mut out = Guarded::new(queue, &y, y_by_rows);
                    let done = operation(queue, Guarded::new(queue, &x, x_by_rows).view(), out.view_mut()).unwrap();
                    assert_same(&out.read(queue, &done), &expected);
                }
                let mut whole = Matrix::from_ndarray(queue, &y).unwrap();
                let done = operation(queue, Matrix::from_ndarray(queue, &x).unwrap().view(), whole.view_mut()).unwrap();
                assert_same(&whole.to_ndarray(queue, &[&done]).unwrap(), &expected);
            }
        }
    }
}

for_each_real! {
    fn broadcasts_pair_each_line_with_its_element<T>(queue) {
        let operations: [(Broadcast<T>, Broadcast<T>, Oracle<T>); 3] = [
            (|q, x, a| ops::multiply_rows(q, x, a, &[]), |q, x, a| ops::multiply_cols(q, x, a, &[]), |x, a| a * x),
            (|q, x, a| ops::divide_rows(q, x, a, &[]), |q, x, a| ops::divide_cols(q, x, a, &[]), |x, a| a / x),
            (|q, x, a| ops::subtract_rows(q, x, a, &[]), |q, x, a| ops::subtract_cols(q, x, a, &[]), |x, a| a - x),
        ];
        for (rows, cols) in shapes() {
            let (a, x) = (random::<T>(rows, cols, 1), random::<T>(rows.max(cols), 1, 2));
            for ((by_row, by_col, oracle), [x_by_rows, a_by_rows]) in
                operations.into_iter().flat_map(|op| orders().map(move |order| (op, order)))
            {
                let line = Guarded::new(queue, &x, x_by_rows);
                for (operation, axis) in [(by_row, 0), (by_col, 1)] {
                    let mut out = Guarded::new(queue, &a, a_by_rows);
                    let line = line.view().col(0).unwrap().slice(..[rows, cols][axis]).unwrap();
                    let done = operation(queue, line, out.view_mut()).unwrap();
                    let expected = Array2::from_shape_fn(a.dim(), |(i, j)| oracle(x[([i, j][axis], 0)], a[(i, j)]));
                    assert_same(&out.read(queue, &done), &expected);
                }
            }
        }
    }
}

#[test]
fn casts_round_to_nearest_and_widen_exactly() {
    for (queue, (rows, cols)) in queues().iter().flat_map(|queue| shapes().into_iter().map(move |shape| (queue, shape)))
    {
        let mut wide = random::<f64>(rows, cols, 1);
        wide.iter_mut().zip([1e300, f64::NAN, -1e-300]).for_each(|(x, special)| *x = special);
        for [wide_by_rows, narrow_by_rows] in orders() {
            let mut source = Guarded::new(queue, &wide, wide_by_rows);
            let mut narrow = Guarded::new(queue, &nans::<f32>(rows, cols), narrow_by_rows);
            let narrowed = ops::cast(queue, source.view(), narrow.view_mut(), &[]).unwrap();
            let widened = ops::cast(queue, narrow.view(), source.view_mut(), &[&narrowed]).unwrap();
            assert_same(&narrow.read(queue, &narrowed), &wide.mapv(|x| x as f32));
            assert_same(&source.read(queue, &widened), &wide.mapv(|x| f64::from(x as f32)));
        }
    }
}

for_each_real! {
    fn mirroring_and_keeping_overwrite_the_other_triangle<T>(queue) {
        for n in around(&[32, 64, 128]) {
            let a = positive_definite::<T>(n, 1);
            for (uplo, by_rows) in triangles() {
                let mut half = Guarded::new(queue, &triangle(uplo, &a, T::nan()), by_rows);
                let mirrored = ops::mirror(queue, uplo, half.view_mut(), &[]).unwrap();
                assert_same(&half.read(queue, &mirrored), &a);
                let cleared = ops::keep_triangle(queue, uplo.t(), half.view_mut(), &[]).unwrap();
                assert_same(&half.read(queue, &cleared), &triangle(uplo.t(), &a, T::ZERO));
            }
        }
    }
}

#[test]
fn an_output_may_interleave_with_an_input_but_not_overlap_it() {
    let queue = queue();
    let mut x = Vector::from_ndarray(queue, &[1.0_f32, 2.0, 3.0, 4.0]).unwrap();
    let same = x.share();
    let shifted = blas::axpy(queue, 1.0, same.view().slice(1..).unwrap(), x.view_mut().slice(..3).unwrap(), &[]);
    assert!(matches!(shifted, Err(Error::InvalidArgument { .. })));
    let odd = same.view().slice(1..).unwrap().step_by(2).unwrap();
    let added = blas::axpy(queue, 1.0, odd, x.view_mut().step_by(2).unwrap(), &[]).unwrap();
    assert_eq!(x.to_ndarray(queue, &[&added]).unwrap(), array![3.0, 2.0, 7.0, 4.0]);
}
