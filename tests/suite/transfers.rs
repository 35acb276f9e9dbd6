//! Copies between the caller's memory and arrays that exist.

use clflow::ndarray::{Array2, Array3, ShapeBuilder, array, s};
use clflow::{Batch, Error, Gate, Matrix, Moments, Vector, host};

use crate::support::*;

/// `values` by rows, by columns, and with gaps and reversed.
fn in_every_layout(values: &Array2<f32>) -> [Array2<f32>; 3] {
    let (rows, cols) = values.dim();
    let gapped = Array2::zeros((2 * rows, cols)).slice_move(s![..;2, ..;-1]);
    [Array2::zeros((rows, cols)), Array2::zeros((rows, cols).f()), gapped].map(|mut array| {
        array.assign(values);
        array
    })
}

#[test]
fn every_layout_goes_both_ways_and_the_same_buffer_comes_back() {
    let queue = queue();
    for ((rows, cols), [by_rows]) in
        [(0, 3), (1, 4), (4, 1), (5, 3)].into_iter().flat_map(|shape| orders().map(move |order| (shape, order)))
    {
        let (values, blank) = (random::<f32>(rows, cols, 1), nans::<f32>(rows, cols));
        for (from, to) in in_every_layout(&values).into_iter().zip(in_every_layout(&blank)) {
            let mut gapped = Guarded::new(queue, &blank, by_rows);
            let mut whole = Matrix::from_ndarray(queue, &in_every_layout(&blank)[usize::from(by_rows)]).unwrap();
            let (addresses, mut borrowed) = ((from.as_ptr(), to.as_ptr()), to.clone());
            let sent = host::upload(queue, from, gapped.view_mut(), &[]).unwrap();
            assert_same(&gapped.read(queue, sent.event()), &values);
            let from = host::upload(queue, sent.wait().unwrap(), &mut whole, &[]).unwrap().wait().unwrap();
            let to = host::download(queue, &whole, to, &[]).unwrap().wait().unwrap();
            host::download_into(queue, gapped.view(), &mut borrowed, &[]).unwrap();
            assert_same(&to, &values);
            assert_same(&borrowed, &values);
            assert_eq!((from.as_ptr(), to.as_ptr()), addresses);
        }
    }
}

#[test]
fn transfers_behind_a_gate_do_not_block_and_may_be_dropped() {
    let (queue, len) = (queue(), 1 << 20);
    let (gate, mut x) = (Gate::new(queue.context()).unwrap(), Vector::<f32>::zeros(queue, len).unwrap());
    let sent = host::upload(queue, vec![3.0; len], &mut x, &[gate.event()]).unwrap().event().clone();
    assert!(matches!(host::download(queue, &x, vec![0.0; len], &[]), Err(Error::Hazard { .. })));
    drop(host::download(queue, &x, vec![0.0; len], &[&sent]).unwrap());
    let back = host::download(queue, &x, vec![0.0; len], &[&sent]).unwrap();
    assert!(!sent.is_complete().unwrap());
    gate.open();
    assert!(pollster::block_on(back).unwrap() == vec![3.0; len]);
}

#[test]
fn moments_take_uploaded_data_behind_a_gate_without_blocking() {
    let (queue, gate) = (queue(), Gate::new(queue().context()).unwrap());
    let (mut x, mut moments) = (Vector::<f32>::zeros(queue, 3).unwrap(), Moments::new(queue, 1, 1).unwrap());
    let sent = host::upload(queue, vec![1.0, 2.0, 6.0], &mut x, &[gate.event()]).unwrap();
    let added = moments.update(queue, Batch::new(&x, &x), &[sent.event()]).unwrap();
    assert!(!added.is_complete().unwrap());
    gate.open();
    assert_eq!(moments.rows(queue).unwrap(), 3);
}

#[test]
fn a_buffer_of_another_shape_is_refused() {
    let (queue, mut a) = (queue(), Matrix::<f32>::zeros(queue(), 2, 1).unwrap());
    let errors = [
        (host::upload(queue, array![[1.0, 2.0]], &mut a, &[]).unwrap_err(), "1×2 and the device array 2×1"),
        (host::download(queue, &a, vec![0.0; 3], &[]).unwrap_err(), "3×1"),
        (host::download_into(queue, &a, &mut Array3::zeros((2, 1, 1)), &[]).unwrap_err(), "3 dimensions"),
    ];
    for (error, cause) in errors {
        assert!(matches!(error, Error::Shape { .. }) && error.to_string().contains(cause), "{error}");
    }
}
