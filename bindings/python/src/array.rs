//! Arrays on the device, and data from either side.

use clflow::ndarray::{ArrayView2, Order};
use clflow::{Batch, Converted, Data, MatRef, Vector, ops};
use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::process::{Held, run};
use crate::queue::Queue;
use crate::typed::{Number, Typed, width};

/// It is never written once it has been made.
#[pyclass(frozen, module = "clflow._native")]
pub struct Matrix {
    pub matrix: Held<Typed<clflow::Matrix<f32>, clflow::Matrix<f64>>>,
}

impl Matrix {
    pub fn new(matrix: Typed<clflow::Matrix<f32>, clflow::Matrix<f64>>) -> Self {
        Self { matrix: Held::new(matrix) }
    }
}

/// An output that lies in `order`. NumPy's results lie by rows.
pub fn blank<T: clflow::Element>(
    queue: &clflow::Queue,
    (rows, cols): (usize, usize),
    order: Order,
) -> clflow::Result<clflow::Matrix<T>> {
    clflow::Matrix::from_buffer(clflow::Matrix::uninitialised(queue, rows, cols)?.into_buffer(), rows, cols, order)
}

#[pymethods]
impl Matrix {
    #[staticmethod]
    fn upload(py: Python<'_>, queue: &Queue, array: Bound<'_, PyAny>, is_wide: bool) -> PyResult<Self> {
        typed!(width(is_wide), |(), T| {
            let array: PyReadonlyArray2<'_, T> = array.extract()?;
            let view = array.as_array();
            Ok(Self::new(T::wrap(run(py, || clflow::Matrix::from_ndarray(&queue.queue, view))?)))
        })
    }

    #[getter]
    fn shape(&self) -> (usize, usize) {
        typed!(&*self.matrix, |matrix, T| matrix.shape())
    }

    #[getter]
    fn is_wide(&self) -> bool {
        matches!(*self.matrix, Typed::F64(_))
    }

    fn download<'py>(&self, py: Python<'py>, queue: &Queue) -> PyResult<Bound<'py, PyAny>> {
        typed!(&*self.matrix, |matrix, T| Ok(run(py, || matrix.to_ndarray(&queue.queue, &[]))?
            .into_pyarray(py)
            .into_any()))
    }

    fn transposed(&self, py: Python<'_>) -> PyResult<Self> {
        typed!(&*self.matrix, |matrix, T| {
            let order = Order::row_major(matrix.order().is_column_major());
            let turn =
                || clflow::Matrix::from_buffer(matrix.share().into_buffer(), matrix.ncols(), matrix.nrows(), order);
            Ok(Self::new(T::wrap(run(py, turn)?)))
        })
    }

    /// The same elements, row by row, in another shape.
    fn reshaped(&self, py: Python<'_>, queue: &Queue, rows: usize, cols: usize) -> PyResult<Self> {
        typed!(&*self.matrix, |matrix, T| {
            let reshape = || {
                let mut by_rows = matrix.share();
                if matrix.order().is_column_major() && matrix.nrows().min(matrix.ncols()) > 1 {
                    by_rows = blank(&queue.queue, matrix.shape(), Order::RowMajor)?;
                    ops::copy(&queue.queue, matrix, &mut by_rows, &[])?;
                }
                clflow::Matrix::from_buffer(by_rows.into_buffer(), rows, cols, Order::RowMajor)
            };
            Ok(Self::new(T::wrap(run(py, reshape)?)))
        })
    }

    /// The rows that `indices` name.
    fn gathered(&self, py: Python<'_>, queue: &Queue, indices: PyReadonlyArray1<'_, i64>) -> PyResult<Self> {
        let (queue, indices) = (&*queue.queue, indices.as_array());
        typed!(&*self.matrix, |matrix, T| {
            let gather = || {
                let mut rows = blank(queue, (indices.len(), matrix.ncols()), Order::RowMajor)?;
                ops::gather_rows(queue, matrix, Vector::from_ndarray(queue, indices)?, &mut rows, &[]).map(|_| rows)
            };
            Ok(Self::new(T::wrap(run(py, gather)?)))
        })
    }

    fn cast(&self, py: Python<'_>, queue: &Queue, is_wide: bool) -> PyResult<Self> {
        typed!(&*self.matrix, |from, S| typed!(width(is_wide), |(), T| {
            let convert = || {
                let mut to = blank::<T>(&queue.queue, from.shape(), from.order())?;
                ops::cast(&queue.queue, from, &mut to, &[]).map(|_| to)
            };
            Ok(Self::new(T::wrap(run(py, convert)?)))
        }))
    }
}

/// An argument that may be on the host or the device.
#[derive(FromPyObject)]
pub enum Operand<'py> {
    Device(PyRef<'py, Matrix>),
    Narrow(PyReadonlyArray2<'py, f32>),
    Wide(PyReadonlyArray2<'py, f64>),
}

/// An operand's elements, where they lie.
#[derive(Clone, Copy)]
pub enum View<'a, T> {
    Host(ArrayView2<'a, T>),
    Device(MatRef<'a, T>),
}

impl Operand<'_> {
    pub fn view(&self) -> Typed<View<'_, f32>, View<'_, f64>> {
        match self {
            Self::Device(held) => typed!(&*held.matrix, |matrix, T| T::wrap(View::Device(matrix.view()))),
            Self::Narrow(array) => Typed::F32(View::Host(array.as_array())),
            Self::Wide(array) => Typed::F64(View::Host(array.as_array())),
        }
    }
}

/// Evaluates `$body` with `$data` as a reference to either kind of view.
macro_rules! either {
    ($view:expr, |$data:ident| $body:expr) => {
        match $view {
            $crate::array::View::Host($data) => $body,
            $crate::array::View::Device($data) => $body,
        }
    };
}
pub(crate) use either;

/// An operand, to be read as `T` whichever type it has.
pub struct Readable<'a, T>(Box<dyn Data<T> + Send + Sync + 'a>);

macro_rules! readable {
    ($($type:ty: $own:ident, $other:ident;)*) => {$(
        impl<'a> From<&'a Operand<'_>> for Readable<'a, $type> {
            fn from(operand: &'a Operand<'_>) -> Self {
                Self(match operand.view() {
                    Typed::$own(view) => either!(view, |data| Box::new(data)),
                    Typed::$other(view) => either!(view, |data| Box::new(Converted(data))),
                })
            }
        }
    )*};
}
readable! {
    f32: F32, F64;
    f64: F64, F32;
}

/// Features, and perhaps targets and weights.
#[derive(FromPyObject)]
pub struct Rows<'py>(pub Operand<'py>, pub Option<Operand<'py>>, pub Option<Operand<'py>>);

pub struct RowViews<'a, T>(Readable<'a, T>, Option<Readable<'a, T>>, Option<Readable<'a, T>>);

impl<'py> Rows<'py> {
    pub fn read_as<'a, T>(&'a self) -> RowViews<'a, T>
    where
        Readable<'a, T>: From<&'a Operand<'py>>,
    {
        RowViews((&self.0).into(), self.1.as_ref().map(Into::into), self.2.as_ref().map(Into::into))
    }
}

impl<T: Number> RowViews<'_, T> {
    pub fn with_offset_batch<R>(&self, offset: Option<&Readable<'_, T>>, work: impl FnOnce(Batch<'_, T>) -> R) -> R {
        let offset = offset.map(|data| &*data.0);
        self.with_batch(|batch| work(offset.iter().fold(batch, Batch::offset)))
    }

    pub fn with_batch<R>(&self, work: impl FnOnce(Batch<'_, T>) -> R) -> R {
        let (x, [y, weights]) = (&*self.0.0, [&self.1, &self.2].map(|data| data.as_ref().map(|data| &*data.0)));
        let batch = y.as_ref().map_or_else(|| Batch::unlabelled(&x), |y| Batch::new(&x, y));
        work(weights.iter().fold(batch, Batch::weights))
    }
}
