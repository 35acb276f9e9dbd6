//! Making arrays, viewing them and reading them back.

use clflow::ndarray::{Array1, Array2, Order, array, s};
use clflow::{Error, Matrix, Scalar, Vector, ops};

use crate::support::*;

for_each_real! {
    fn any_ndarray_comes_back_as_it_went<T>(queue) {
        let a = random::<T>(37, 12, 1);
        let row = a.row(3);
        let views = [
            a.view(),
            a.t(),
            a.slice(s![3..20, 2..7]),
            a.slice(s![..;-1, ..]),
            a.slice(s![..;3, ..;-2]).reversed_axes(),
            a.slice(s![4..5, ..]),
            a.slice(s![.., 4..5]),
            a.slice(s![0..0, ..]),
            row.broadcast((5, 12)).unwrap(),
        ];
        for view in views {
            assert_eq!(Matrix::from_ndarray(queue, view).unwrap().to_ndarray(queue, &[]).unwrap(), view);
        }
        let backwards = a.slice(s![..;-2, 1]);
        assert_eq!(Vector::from_ndarray(queue, backwards).unwrap().to_ndarray(queue, &[]).unwrap(), backwards);
    }
}

#[test]
fn uploads_longer_than_the_pinned_ring_arrive_whole() {
    let a = Array2::from_shape_fn((40_009, 701), |(i, j)| (i * 701 + j) as u32);
    for view in [a.view(), a.slice(s![.., 1..]).reversed_axes(), a.slice(s![..;-7, ..;2])] {
        assert!(Matrix::from_ndarray(queue(), view).unwrap().to_ndarray(queue(), &[]).unwrap() == view);
    }
}

#[test]
fn an_upload_keeps_its_order() {
    let a = random::<f32>(3, 4, 1);
    assert_eq!(Matrix::from_ndarray(queue(), &a).unwrap().order(), Order::RowMajor);
    assert_eq!(Matrix::from_ndarray(queue(), a.t()).unwrap().order(), Order::ColumnMajor);
    assert_eq!(Matrix::<f32>::zeros(queue(), 3, 4).unwrap().order(), Order::ColumnMajor);
}

for_each_real! {
    fn constructors_initialise_dirty_memory_and_need_no_edge<T>(queue) {
        assert_eq!(Matrix::<T>::empty(queue).unwrap().to_ndarray(queue, &[]).unwrap().dim(), (0, 0));
        assert_eq!(Matrix::<T>::zeros(queue, 5, 7).unwrap().to_ndarray(queue, &[]).unwrap(), Array2::zeros((5, 7)));
        assert_eq!(Matrix::<T>::identity(queue, 9).unwrap().to_ndarray(queue, &[]).unwrap(), Array2::eye(9));
        assert_eq!(Vector::<T>::zeros(queue, 3).unwrap().to_ndarray(queue, &[]).unwrap(), Array1::zeros(3));
    }
}

#[test]
fn a_matrix_over_a_buffer_shares_its_memory() {
    let queue = queue();
    let mut buffer = Vector::from_ndarray(queue, &[1, 2, 3, 4, 5, 6, 7]).unwrap();
    let by_rows = Matrix::from_buffer(buffer.share(), 2, 3, Order::RowMajor).unwrap();
    let by_cols = Matrix::from_buffer(buffer.share(), 2, 3, Order::ColumnMajor).unwrap();
    let changed = buffer.set(queue, 1, 20, &[]).unwrap();
    assert_eq!(by_rows.to_ndarray(queue, &[&changed]).unwrap(), array![[1, 20, 3], [4, 5, 6]]);
    assert_eq!(by_cols.to_ndarray(queue, &[&changed]).unwrap(), array![[1, 3, 5], [20, 4, 6]]);
    assert_eq!(by_rows.into_buffer().to_ndarray(queue, &[]).unwrap(), array![1, 20, 3, 4, 5, 6]);
    assert!(matches!(Matrix::from_buffer(buffer, 2, 4, Order::RowMajor), Err(Error::Shape { .. })));
}

for_each_real! {
    fn a_shallow_copy_follows_its_source_and_a_deep_one_does_not<T>(queue) {
        let before = random::<T>(4, 3, 1);
        let mut a = Matrix::from_ndarray(queue, &before).unwrap();
        let (shallow, (deep, copied)) = (a.share(), a.copy(queue, &[]).unwrap());
        let filled = a.fill(queue, T::ONE, &[&copied]).unwrap();
        assert_eq!(shallow.to_ndarray(queue, &[&filled]).unwrap(), Array2::ones((4, 3)));
        assert_eq!(deep.to_ndarray(queue, &[&filled]).unwrap(), before);
        let cleared = a.zero(queue, &[]).unwrap();
        assert_eq!(shallow.to_ndarray(queue, &[&cleared]).unwrap(), Array2::zeros((4, 3)));
    }
}

for_each_real! {
    fn single_elements_can_be_read_and_changed<T>(queue) {
        let mut expected = random::<T>(3, 4, 1);
        let mut a = Matrix::from_ndarray(queue, &expected).unwrap();
        let set = a.set(queue, (2, 1), real(5.0), &[]).unwrap();
        let added = a.add_to(queue, (2, 1), real(0.5), &[&set]).unwrap();
        let subtracted = a.subtract_from(queue, (0, 3), T::ONE, &[]).unwrap();
        expected[(2, 1)] = real(5.5);
        expected[(0, 3)] -= T::ONE;
        assert_eq!(a.get(queue, (2, 1), &[&added]).unwrap(), real(5.5));
        assert_eq!(a.to_ndarray(queue, &[&subtracted]).unwrap(), expected);
        assert!(matches!(a.get(queue, (3, 0), &[]), Err(Error::Shape { .. })));
        assert!(matches!(a.add_to(queue, (0, usize::MAX), T::ONE, &[]), Err(Error::Shape { .. })));
    }
}

#[test]
fn views_select_what_ndarray_does() {
    let (queue, host) = (queue(), Array2::from_shape_fn((6, 5), |(i, j)| (10 * i + j) as i64));
    let a = Matrix::from_ndarray(queue, &host).unwrap();
    let block = a.view().block(1..5, 2..).unwrap();
    assert_eq!(block.t().to_ndarray(queue, &[]).unwrap(), host.slice(s![1..5, 2..]).t());
    assert_eq!(block.diagonal().to_ndarray(queue, &[]).unwrap(), array![12, 23, 34]);
    assert_eq!(block.row(1).unwrap().to_ndarray(queue, &[]).unwrap(), array![22, 23, 24]);
    let stepped = a.view().col(4).unwrap().slice(1..).unwrap().step_by(2).unwrap();
    assert_eq!(stepped.as_row().to_ndarray(queue, &[]).unwrap(), array![[14, 34, 54]]);
    let (left, right) = a.view().split_at_col(5).unwrap();
    assert_eq!((left.shape(), right.shape()), ((6, 5), (6, 0)));
    assert!(a.view().split_at_row(7).is_err() && a.view().col(5).is_err() && stepped.step_by(0).is_err());
}

#[test]
fn display_prints_the_latest_elements_even_after_the_context_has_gone() {
    let queue = clflow::Queue::new().unwrap();
    let mut a = Matrix::from_ndarray(&queue, &array![[1.0_f32, 2.0], [3.0, 4.0]]).unwrap();
    let (x, s) = (Vector::from_ndarray(&queue, &[1, 2]).unwrap(), Scalar::new(&queue, 7_u64).unwrap());
    ops::fill(&queue, a.view_mut().diagonal(), 0.25, &[]).unwrap();
    assert_eq!(format!("{a:.1}"), "[[0.2, 2.0],\n [3.0, 0.2]]");
    drop(queue);
    assert_eq!(format!("{x} {s}"), "[1, 2] 7");
}

#[test]
fn impossible_sizes_are_errors() {
    for (rows, cols) in [(usize::MAX, 2), (1 << 30, 1 << 20), (0, usize::MAX)] {
        assert!(matches!(Matrix::<f64>::zeros(queue(), rows, cols), Err(Error::OutOfMemory { .. })));
    }
}

#[test]
fn a_vector_is_seen_as_any_strided_matrix_that_fits_and_does_not_overlap_itself() {
    let (queue, values) = (queue(), Vec::from_iter(0..20));
    let x = Vector::<i32>::from_ndarray(queue, &values).unwrap();
    let view = |shape, strides| x.view().slice(2..).unwrap().as_matrix(shape, strides);
    for (shape, strides) in [
        ((3, 4), (1, 5)),
        ((3, 4), (7, 1)),
        ((2, 3), (2, 7)),
        ((1, 6), (0, 3)),
        ((18, 1), (1, usize::MAX)),
        ((0, 9), (0, 0)),
    ] {
        let expected = Array2::from_shape_fn(shape, |(i, j)| values[2 + i * strides.0 + j * strides.1]);
        assert_eq!(view(shape, strides).unwrap().to_ndarray(queue, &[]).unwrap(), expected);
    }
    for (shape, strides) in
        [((19, 1), (1, 1)), ((3, 3), (1, 2)), ((2, 2), (0, 5)), ((2, 2), (1, usize::MAX)), ((usize::MAX, 0), (1, 1))]
    {
        assert!(matches!(view(shape, strides), Err(Error::Shape { .. })), "{shape:?} {strides:?}");
    }
}

#[test]
fn interleaved_views_that_share_no_element_do_not_overlap() {
    let queue = queue();
    // Complex numbers, with and without a gap after each column.
    for pitch in [6, 8] {
        let values: Vec<f32> = (0..16_u8).map(f32::from).collect();
        let (mut buffer, strides) = (Vector::from_ndarray(queue, &values).unwrap(), (2, pitch));
        let same = buffer.share();
        let part = |first: usize| same.view().slice(first..).unwrap().as_matrix((3, 2), strides).unwrap();
        let mut imaginary = buffer.view_mut().slice(1..).unwrap().as_matrix((3, 2), strides).unwrap();
        assert!(ops::copy(queue, part(1), &mut imaginary, &[]).unwrap_err().to_string().contains("overlaps"));
        let copied = ops::copy(queue, part(0), &mut imaginary, &[]).unwrap();
        assert_eq!(part(0).to_ndarray(queue, &[]).unwrap(), part(1).to_ndarray(queue, &[&copied]).unwrap());
    }
}

#[test]
fn an_empty_matrix_with_an_impossible_side_is_an_error() {
    let (x, most) = (Vector::<f32>::zeros(queue(), 1).unwrap(), isize::MAX as usize);
    for (rows, cols) in [(0, most), (most, 0), (0, most / 4 + 1)] {
        assert!(matches!(x.view().as_matrix((rows, cols), (1, 1)), Err(Error::Shape { .. })));
        assert!(matches!(Matrix::from_buffer(x.share(), rows, cols, Order::RowMajor), Err(Error::Shape { .. })));
    }
}

#[test]
fn an_element_is_a_scalar_in_its_arrays_memory() {
    let queue = queue();
    let a = Matrix::from_ndarray(queue, &array![[1.0_f32, 2.0], [3.0, 4.0]]).unwrap();
    let (mut corner, other) = (a.element((1, 0)).unwrap(), a.element((0, 1)).unwrap());
    let set = corner.set(queue, 9.0, &[]).unwrap();
    assert_eq!((other.get(queue, &[]).unwrap(), corner.to_string().as_str()), (2.0, "9"));
    assert_eq!(a.to_ndarray(queue, &[&set]).unwrap(), array![[1.0, 2.0], [9.0, 4.0]]);
    assert!(matches!(a.element((2, 0)), Err(Error::Shape { .. })));
}
