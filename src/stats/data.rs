//! Data on the host or the device.

use std::ops::Range;

use ndarray::{ArrayBase, ArrayRef, ArrayView2, Axis, Ix1, Ix2, s};

use crate::array::{AsMatRef, MatRef, Matrix, Real, VecRef, Vector, is_readable_in_place, with_device_copy};
use crate::error::Result;
use crate::runtime::Queue;

pub(crate) use sealed::Table;

mod sealed {
    /// Rows of data, wherever they are.
    #[derive(Clone, Copy)]
    pub enum Table<'a, T> {
        /// An `ArrayView2`, spelled out so that it is covariant.
        Host(ndarray::ArrayBase<ndarray::ViewRepr<&'a T>, ndarray::Ix2, T>),
        Device(crate::MatRef<'a, T>),
    }

    pub trait Sealed<T> {
        fn table(&self) -> Table<'_, T>;
    }
}

/// A row for each observation: an ndarray with any strides, a device array or view, or a reference to one. One
/// dimension means one column. Sealed.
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
    /// The table's `rows` and `cols`, which must be in range.
    pub(crate) fn block(self, rows: Range<usize>, cols: Range<usize>) -> Result<Self> {
        Ok(match self {
            Self::Host(array) => Self::Host(array.slice_move(s![rows, cols])),
            Self::Device(view) => Self::Device(view.block(rows, cols)?),
        })
    }

    /// Every `step`th row.
    pub(super) fn every(self, step: usize) -> Self {
        match self {
            Self::Host(array) => Self::Host(array.slice_move(s![..;step, ..])),
            Self::Device(view) => Self::Device(view.every(step)),
        }
    }

    pub(super) fn without_columns(self) -> Self {
        match self {
            Self::Host(array) => Self::Host(array.slice_move(s![.., ..0])),
            Self::Device(view) => Self::Device(view.without_columns()),
        }
    }

    pub(crate) fn shape(&self) -> (usize, usize) {
        match self {
            Self::Host(array) => array.dim(),
            Self::Device(view) => view.shape(),
        }
    }

    pub(super) fn needs_upload(&self, queue: &Queue) -> bool {
        let is_absent = |array: &ArrayView2<'_, T>| !array.is_empty() && !is_readable_in_place(queue, array.view());
        matches!(self, Self::Host(array) if is_absent(array))
    }

    pub(super) fn with_rows<R>(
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
