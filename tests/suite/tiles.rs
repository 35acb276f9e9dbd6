//! Products of the shapes that pick each tile, and that split their terms. The entries are small integers, so every
//! result is exact.

use clflow::ndarray::{Array2, ShapeBuilder, s};
use clflow::{Matrix, Queue, Real, Uplo, blas};

use crate::support::*;

fn integers<T: Real>(rows: usize, cols: usize, seed: u64) -> Array2<T> {
    random::<f64>(rows, cols, seed).mapv(|x| real((2.0 * x).round()))
}

/// `contents` at the corner of a matrix of NaN. Its lines start at multiples of 16 bytes only if `aligned`.
fn padded<T: Real>(queue: &Queue, contents: &Array2<T>, by_rows: bool, aligned: bool) -> Matrix<T> {
    let side = |len: usize| len.next_multiple_of(4) + if aligned { 4 } else { 1 };
    let mut whole = Array2::from_elem((side(contents.nrows()), side(contents.ncols())).set_f(!by_rows), T::nan());
    whole.slice_mut(s![..contents.nrows(), ..contents.ncols()]).assign(contents);
    Matrix::from_ndarray(queue, &whole).unwrap()
}

/// Shapes with ragged edges: one for each tile, scaled to the device, and two with few elements and many terms.
fn shapes(queue: &Queue) -> [(usize, usize, usize); 7] {
    let side = queue.context().device().compute_units().isqrt().max(2);
    let (large, medium) = (128 * side, 64 * side);
    [
        (large - 1, large - 3, 299),
        (medium - 5, medium - 2, 75),
        (70, 45, 133),
        (1001, 7, 67),
        (13, 301, 30),
        (61, 59, 20_011),
        (67, 3, 5003),
    ]
}

for_each_real! {
    fn gemm_is_exact_on_every_tile_aligned_or_not<T>(queue) {
        for (m, n, k) in shapes(queue) {
            let (a, b, before) = (integers::<T>(m, k, 1), integers::<T>(k, n, 2), integers::<T>(m, n, 3));
            let expected = (a.dot(&b) - &before).mapv(|x| x + x);
            for [a_by_rows, b_by_rows, aligned] in orders() {
                let (a, b) = (padded(queue, &a, a_by_rows, aligned), padded(queue, &b, b_by_rows, aligned));
                let (a, b) = (a.view().block(..m, ..k).unwrap(), b.view().block(..k, ..n).unwrap());
                let mut c = padded(queue, &before, !aligned && a_by_rows, aligned);
                let done = blas::gemm(queue, real(2.0), a, b, real(-2.0), c.view_mut().block(..m, ..n).unwrap(), &[]);
                let mut whole = nans(c.nrows(), c.ncols());
                whole.slice_mut(s![..m, ..n]).assign(&expected);
                assert_same(&c.to_ndarray(queue, &[&done.unwrap()]).unwrap(), &whole);
            }
        }
    }
}

for_each_real! {
    fn syrk_is_exact_on_every_tile_and_leaves_the_other_triangle<T>(queue) {
        for (n, _, k) in shapes(queue) {
            let a = integers::<T>(n, k, 1);
            let (product, a) = (a.dot(&a.t()), padded(queue, &a, false, true));
            for uplo in [Uplo::Lower, Uplo::Upper] {
                let mut c = Guarded::new(queue, &triangle(uplo, &nans(n, n), real(7.0)), false);
                let done =
                    blas::syrk(queue, uplo, T::ONE, a.view().block(..n, ..k).unwrap(), T::ZERO, c.view_mut(), &[]);
                assert_same(&c.read(queue, &done.unwrap()), &triangle(uplo, &product, real(7.0)));
            }
        }
    }
}
