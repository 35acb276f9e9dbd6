//! Data on the host or the device.

use std::ops::Range;

use ndarray::{ArrayBase, ArrayRef, Axis, Ix1, Ix2, Order, s};

use super::conversions::Conversion;
use super::sparse::SparseRows;
use crate::array::{
    AsMatRef, Element, MatRef, Matrix, Real, VecRef, Vector, cast, is_readable_in_place, with_device_copy,
};
use crate::error::Result;
use crate::runtime::{Access, Event, Queue};

pub(crate) use sealed::{Place, Table};

mod sealed {
    /// Rows of data, wherever they are.
    #[derive(Clone, Copy)]
    pub enum Place<'a, T> {
        /// An `ArrayView2`, spelled out so that it is covariant.
        Host(ndarray::ArrayBase<ndarray::ViewRepr<&'a T>, ndarray::Ix2, T>),
        Device(crate::MatRef<'a, T>),
        Sparse(crate::stats::sparse::Block<'a, T>),
    }

    /// Rows that are read as `T`, by the type that they have.
    #[derive(Clone, Copy)]
    pub enum Table<'a, T> {
        Own(Place<'a, T>),
        F32(Place<'a, f32>),
        F64(Place<'a, f64>),
    }

    pub trait Sealed<T> {
        fn table(&self) -> Table<'_, T>;
    }
}

/// A row for each observation: an ndarray with any strides, a device array or view, a slice, array or `Vec` of numbers
/// or of rows such as `[f64; 3]`, [`SparseRows`], or a reference to any of these. One dimension means one column.
/// Sealed.
///
/// ```
/// let (x, y) = (vec![[0.0, 1.0], [1.0, 0.0], [1.0, 1.0], [2.0, 1.0]], [4.0, 3.0, 6.0, 8.0_f64]);
/// let model = clflow::LinearRegression::new().fit(&clflow::Queue::new()?, &x, &y[..])?;
/// assert!((model.coefficients()[(0, 0)] - 2.0).abs() < 1e-12);
/// # Ok::<(), clflow::Error>(())
/// ```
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
    [] ArrayRef<T, Ix2>: |array| Table::Own(Place::Host(array.view()));
    [] ArrayRef<T, Ix1>: |array| Table::Own(Place::Host(array.view().insert_axis(Axis(1))));
    [S: ndarray::Data<Elem = T>] ArrayBase<S, Ix2, T>: |array| (**array).table();
    [S: ndarray::Data<Elem = T>] ArrayBase<S, Ix1, T>: |array| (**array).table();
    [] [T]: |slice| Table::Own(Place::Host(ndarray::aview1(slice).insert_axis(Axis(1))));
    [] Vec<T>: |elements| elements[..].table();
    [const N: usize] [T; N]: |elements| elements[..].table();
    [const N: usize] [[T; N]]: |rows| Table::Own(Place::Host(ndarray::aview2(rows)));
    [const N: usize] Vec<[T; N]>: |rows| rows[..].table();
    [const M: usize, const N: usize] [[T; N]; M]: |rows| rows[..].table();
    [] Matrix<T>: |array| Table::Own(Place::Device(array.as_mat_ref()));
    [] Vector<T>: |array| Table::Own(Place::Device(array.as_mat_ref()));
    [] MatRef<'_, T>: |view| Table::Own(Place::Device(view.as_mat_ref()));
    [] VecRef<'_, T>: |view| Table::Own(Place::Device(view.as_mat_ref()));
    [I: Copy + Sync + TryInto<usize>] SparseRows<'_, T, I>: |rows| Table::Own(Place::Sparse(rows.whole()));
    [D: Data<T> + ?Sized] &D: |data| D::table(data);
}

/// f32 [`Data`] to be read as f64, or the other way round. It is converted a part at a time, and never copied whole.
///
/// A regression knows of it. Widened features are judged collinear at f32's precision, and what narrowing loses comes
/// off the model's [digits](crate::LinearModel::digits).
///
/// ```
/// use clflow::{Converted, LinearRegression, Queue, ndarray::array};
///
/// let (x, y) = (array![1.0_f32, 2.0, 3.0], array![1.7e9 + 2.0, 1.7e9 + 4.0, 1.7e9 + 6.0_f64]);
/// let queue = Queue::new()?;
/// assert_eq!(LinearRegression::new().fit(&queue, &x, Converted(&y))?.digits(), 0.0);
/// let model = LinearRegression::new().fit(&queue, Converted(&x), &y)?;
/// assert!((model.coefficients()[(0, 0)] - 2.0).abs() < 1e-12);
/// # Ok::<(), clflow::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Converted<D>(pub D);

macro_rules! converted {
    ($($from:ty => $to:ty: $variant:ident;)*) => {$(
        impl<D: Data<$from>> Data<$to> for Converted<D> {}
        impl<D: Data<$from>> sealed::Sealed<$to> for Converted<D> {
            fn table(&self) -> Table<'_, $to> {
                match self.0.table() {
                    Table::Own(place) => Table::$variant(place),
                    Table::F32(place) => Table::F32(place),
                    Table::F64(place) => Table::F64(place),
                }
            }
        }
    )*};
}
converted! {
    f32 => f64: F32;
    f64 => f32: F64;
}

/// Evaluates `$body` with `$place` as the table's, whatever its type. After `map`, that makes a table of the same type.
macro_rules! at_place {
    ($table:expr, |$place:ident| $body:expr) => {
        match $table {
            Table::Own($place) => $body,
            Table::F32($place) => $body,
            Table::F64($place) => $body,
        }
    };
    (map $table:expr, |$place:ident| $body:expr) => {
        match $table {
            Table::Own($place) => Table::Own($body),
            Table::F32($place) => Table::F32($body),
            Table::F64($place) => Table::F64($body),
        }
    };
}

impl<'a, T: Real> Table<'a, T> {
    /// The table's `rows` and `cols`, which must be in range.
    pub(crate) fn block(self, rows: Range<usize>, cols: Range<usize>) -> Result<Self> {
        Ok(at_place!(map self, |place| place.block(rows, cols)?))
    }

    /// Every `step`th row.
    pub(super) fn every(self, step: usize) -> Self {
        at_place!(map self, |place| place.every(step))
    }

    pub(super) fn without_columns(self) -> Self {
        at_place!(map self, |place| match place {
            Place::Host(array) => Place::Host(array.slice_move(s![.., ..0])),
            Place::Device(view) => Place::Device(view.without_columns()),
            Place::Sparse(block) => Place::Sparse(block.block(0..block.shape().0, 0..0)),
        })
    }

    pub(crate) fn shape(&self) -> (usize, usize) {
        at_place!(self, |place| place.shape())
    }

    pub(super) fn access(&self) -> Option<Access<'a>> {
        at_place!(self, |place| place.access())
    }

    pub(super) fn needs_upload(&self, queue: &Queue) -> bool {
        at_place!(self, |place| match place {
            Place::Host(array) => !array.is_empty() && !is_readable_in_place(queue, array.view()),
            Place::Device(_) => false,
            Place::Sparse(_) => true,
        })
    }

    pub(super) fn is_sparse(&self) -> bool {
        at_place!(self, |place| matches!(place, Place::Sparse(_)))
    }

    pub(super) fn conversion(&self) -> Conversion {
        let is_wide = size_of::<T>() == size_of::<f64>();
        Conversion {
            is_widened: is_wide && matches!(self, Self::F32(_)),
            is_narrowed: !is_wide && matches!(self, Self::F64(_)),
        }
    }

    /// Runs `work` on some of the rows as the device sees them, and on the event after which it may read them.
    pub(super) fn with_rows<R>(
        &self,
        queue: &Queue,
        rows: Range<usize>,
        ready: &Event,
        work: impl FnOnce(MatRef<'_, T>, &Event) -> Result<R>,
    ) -> Result<R> {
        let (converted, ready) = match self.block(rows, 0..self.shape().1)? {
            Table::Own(place) => return place.with_view(queue, |view| work(view, ready)),
            // The device may have no f64, and half as much is uploaded.
            Table::F64(Place::Host(array)) => (Matrix::from_ndarray(queue, &array.mapv(T::from_f64))?, ready.clone()),
            Table::F64(Place::Sparse(block)) => {
                (Matrix::from_ndarray(queue, &block.dense(queue.site())?.mapv(T::from_f64))?, ready.clone())
            }
            Table::F64(place) => place.cast(queue, ready)?,
            Table::F32(place) => place.cast(queue, ready)?,
        };
        work(converted.view(), &ready)
    }
}

impl<'a, S: Element> Place<'a, S> {
    pub(super) fn with_view<R>(self, queue: &Queue, work: impl FnOnce(MatRef<'_, S>) -> Result<R>) -> Result<R> {
        match self {
            Self::Host(array) => with_device_copy(queue, array, work),
            Self::Device(view) => work(view),
            Self::Sparse(block) => with_device_copy(queue, block.dense(queue.site())?.view(), work),
        }
    }

    pub(super) fn block(self, rows: Range<usize>, cols: Range<usize>) -> Result<Self> {
        Ok(match self {
            Self::Host(array) => Self::Host(array.slice_move(s![rows, cols])),
            Self::Device(view) => Self::Device(view.block(rows, cols)?),
            Self::Sparse(block) => Self::Sparse(block.block(rows, cols)),
        })
    }

    pub(super) fn every(self, step: usize) -> Self {
        match self {
            Self::Host(array) => Self::Host(array.slice_move(s![..;step, ..])),
            Self::Device(view) => Self::Device(view.every(step)),
            Self::Sparse(block) => Self::Sparse(block.every(step)),
        }
    }

    pub(super) fn shape(&self) -> (usize, usize) {
        match self {
            Self::Host(array) => array.dim(),
            Self::Device(view) => view.shape(),
            Self::Sparse(block) => block.shape(),
        }
    }

    /// What is read of the device's memory, if it is there.
    pub(super) fn access(&self) -> Option<Access<'a>> {
        if let Self::Device(view) = self { Some(view.access()) } else { None }
    }
}

impl<S: Real> Place<'_, S> {
    fn cast<T: Real>(self, queue: &Queue, ready: &Event) -> Result<(Matrix<T>, Event)> {
        self.with_view(queue, |from| {
            let ((rows, cols), order) = (from.shape(), Order::column_major(from.layout.rows_are_fastest()));
            let mut to = Matrix::from_buffer(Vector::workspace(queue, rows * cols, &[ready])?, rows, cols, order)?;
            cast(queue, from, &mut to, &[ready]).map(|done| (to, done))
        })
    }
}
