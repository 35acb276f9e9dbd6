//! Data on the host or the device, and walking through it in batches that the device can hold.

use std::collections::VecDeque;
use std::ops::Range;

use ndarray::{ArrayBase, ArrayRef, ArrayView2, Axis, Ix1, Ix2, s};

use crate::array::{AsMatRef, MatRef, Matrix, Real, VecRef, Vector, is_readable_in_place, with_device_copy};
use crate::error::Result;
use crate::runtime::{Event, Queue};

pub(crate) use sealed::Table;

mod sealed {
    /// Rows of data, wherever they are.
    #[derive(Clone, Copy)]
    pub enum Table<'a, T> {
        Host(ndarray::ArrayView2<'a, T>),
        Device(crate::MatRef<'a, T>),
    }

    pub trait Sealed<T> {
        fn table(&self) -> Table<'_, T>;
    }
}

/// A row for each observation: an ndarray with any strides, a device array or view, or a reference to one. One dimension
/// means one column. Sealed.
pub trait Data<T>: sealed::Sealed<T> {}

macro_rules! data {
    ($([$($generics:tt)*] $type:ty: |$this:ident| $table:expr;)*) => {$(
        impl<T: Real, $($generics)*> Data<T> for $type {}
        impl<T: Real, $($generics)*> sealed::Sealed<T> for $type {
            fn table(&self) -> Table<'_, T> {
                let $this = self;
                $table
            }
        }
    )*};
}
data! {
    [] ArrayRef<T, Ix2>: |array| Table::Host(array.view());
    [] ArrayRef<T, Ix1>: |array| Table::Host(array.view().insert_axis(Axis(1)));
    [S: ndarray::Data<Elem = T>] ArrayBase<S, Ix2, T>: |array| (**array).table();
    [S: ndarray::Data<Elem = T>] ArrayBase<S, Ix1, T>: |array| (**array).table();
    [] Matrix<T>: |array| Table::Device(array.as_mat_ref());
    [] Vector<T>: |array| Table::Device(array.as_mat_ref());
    [] MatRef<'_, T>: |view| Table::Device(view.as_mat_ref());
    [] VecRef<'_, T>: |view| Table::Device(view.as_mat_ref());
    [D: Data<T> + ?Sized] &D: |data| D::table(data);
}

impl<T: Real> Table<'_, T> {
    /// No columns beside `rows` rows, for a pass that has no targets.
    pub(crate) fn none_beside(self) -> Result<Self> {
        Ok(match self {
            Self::Host(array) => Self::Host(array.slice_move(s![.., ..0])),
            Self::Device(view) => Self::Device(view.block(.., ..0)?),
        })
    }

    pub(crate) fn shape(&self) -> (usize, usize) {
        match self {
            Self::Host(array) => array.dim(),
            Self::Device(view) => view.shape(),
        }
    }

    fn needs_upload(&self, queue: &Queue) -> bool {
        let is_absent = |array: &ArrayView2<'_, T>| !array.is_empty() && !is_readable_in_place(queue, array.view());
        matches!(self, Self::Host(array) if is_absent(array))
    }

    fn with_rows<R>(
        &self,
        queue: &Queue,
        rows: Range<usize>,
        work: impl FnOnce(MatRef<'_, T>) -> Result<R>,
    ) -> Result<R> {
        match self {
            Self::Host(array) => with_device_copy(queue, array.slice(s![rows, ..]), work),
            Self::Device(view) => work(view.block(rows, ..)?),
        }
    }
}

/// Calls `work(first_row, x, y)` on successive rows of `x` and `y`, which are equally long, and waits for the events that
/// it returns just enough to bound the memory in use. Data that the device can already read is one batch.
pub(crate) fn for_each_batch<T: Real>(
    queue: &Queue,
    x: Table<'_, T>,
    y: Table<'_, T>,
    mut work: impl FnMut(usize, MatRef<'_, T>, MatRef<'_, T>) -> Result<Event>,
) -> Result<()> {
    const BATCH_BYTES: usize = 64 << 20;
    /// One batch is uploaded while the one before it is summed.
    const IN_FLIGHT: usize = 2;

    let (rows, width) = (x.shape().0, x.shape().1 + y.shape().1);
    // Wide data needs several rows for each column to outweigh the work that each batch does on a Gram matrix.
    let uploaded_rows = (BATCH_BYTES / (width.max(1) * size_of::<T>())).max(2 * width);
    let most_rows = if x.needs_upload(queue) || y.needs_upload(queue) { uploaded_rows } else { usize::MAX };
    // Equal batches reuse each other's memory.
    let batch_rows = rows.div_ceil(rows.div_ceil(most_rows).max(1)).max(1);
    let mut in_flight = VecDeque::new();
    for first in (0..rows).step_by(batch_rows) {
        if in_flight.len() == IN_FLIGHT {
            in_flight.pop_front().as_ref().map_or(Ok(()), Event::wait)?;
        }
        let batch = || first..rows.min(first + batch_rows);
        in_flight.push_back(y.with_rows(queue, batch(), |y| x.with_rows(queue, batch(), |x| work(first, x, y)))?);
    }
    Ok(())
}
