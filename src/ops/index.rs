//! Moving rows by indices that are on the device.

use crate::array::{AsMatMut, AsMatRef, AsVecRef, Real, Scalar, Tiles};
use crate::error::Result;
use crate::kernels::index::Program;
use crate::runtime::{Event, Queue};

/// Sets row `i` of `out` to row `indices[i]` of `a`, or to NaN if `a` has no such row. The rows of a vector are its
/// elements; for columns, pass transposes.
///
/// ```
/// use clflow::{Queue, Scalar, Vector, blas, ops};
///
/// let queue = Queue::new()?;
/// let x = Vector::from_ndarray(&queue, &[1.0_f32, -7.0, 3.0])?;
/// let (mut index, mut largest) = (Scalar::new(&queue, 0)?, Scalar::new(&queue, 0.0)?);
/// let found = blas::iamax(&queue, &x, &mut index, &[])?;
/// let gathered = ops::gather_rows(&queue, &x, &index, &mut largest, &[&found])?;
/// assert_eq!(largest.get(&queue, &[&gathered])?, -7.0);
/// # Ok::<(), clflow::Error>(())
/// ```
#[track_caller]
pub fn gather_rows<T: Real>(
    queue: &Queue,
    a: impl AsMatRef<T>,
    indices: impl AsVecRef<i64>,
    mut out: impl AsMatMut<T>,
    deps: &[&Event],
) -> Result<Event> {
    let (queue, a, indices, out) = (&queue.call("gather_rows"), a.as_mat_ref(), indices.as_mat_ref(), out.as_mat_mut());
    if out.shape() != (indices.nrows(), a.ncols()) {
        let (count, shape) = (indices.nrows(), out.layout());
        let message = format!("{count} rows of a {} array do not make the output's {shape}", a.layout);
        return Err(queue.site().shape(message));
    }
    let ready = queue.admit(&[a.access(), indices.access()], &[out.access()], deps)?;
    let transposed = !out.layout().rows_are_fastest();
    let (a, mut out) = if transposed { (a.t(), out.t()) } else { (a, out) };
    let (tiles, groups) = Tiles::cover(out.shape(), false, queue.group_size());
    Program::new(queue, &[])?.gather_rows(tiles, transposed, &a, &indices, &mut out).run(queue, groups, &[&ready])
}

/// Swaps rows `row` and `index` of `a`, as a step of pivoting does. It does nothing if `a` has no row `index`, as with
/// the −1 that [`iamax`](crate::blas::iamax) gives for no elements.
#[track_caller]
pub fn swap_rows<T: Real>(
    queue: &Queue,
    mut a: impl AsMatMut<T>,
    row: usize,
    index: &Scalar<i64>,
    deps: &[&Event],
) -> Result<Event> {
    let (queue, mut turned) = (&queue.call("swap_rows"), a.as_mat_mut().t());
    if row >= turned.ncols() {
        return Err(queue.site().shape(format!("row {row} is not within a {} array", turned.layout().t())));
    }
    let ready = queue.admit(&[index.as_mat_ref().access()], &[turned.access()], deps)?;
    let (tiles, groups) = Tiles::cover((turned.nrows(), 1), false, queue.group_size());
    Program::new(queue, &[])?.swap_cols(tiles, row, index, &mut turned).run(queue, groups, &[&ready])
}
