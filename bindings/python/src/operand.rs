//! Data from either side.

use clflow::ndarray::ArrayView2;
use clflow::{Batch, Converted, Data, MatRef, SparseRows};
use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::array::Matrix;
use crate::process::exception;
use crate::typed::{Number, Typed};

/// An argument that may be on the host or the device.
#[derive(FromPyObject)]
pub enum Operand<'py> {
    Device(PyRef<'py, Matrix>),
    Narrow(PyReadonlyArray2<'py, f32>),
    Wide(PyReadonlyArray2<'py, f64>),
    NarrowSparse(Sparse<'py, f32>),
    WideSparse(Sparse<'py, f64>),
}

/// Compressed sparse rows.
#[derive(FromPyObject)]
pub struct Sparse<'py, T: Number> {
    shape: (usize, usize),
    indices: Indices<'py>,
    values: PyReadonlyArray1<'py, T>,
}

/// The rows' starts, and the values' columns.
#[derive(FromPyObject)]
enum Indices<'py> {
    Short(PyReadonlyArray1<'py, i32>, PyReadonlyArray1<'py, i32>),
    Long(PyReadonlyArray1<'py, i64>, PyReadonlyArray1<'py, i64>),
}

impl<T: Number> Sparse<'_, T> {
    fn view(&self) -> PyResult<View<'_, T>> {
        let (cols, values) = (self.shape.1, self.values.as_slice()?);
        match &self.indices {
            Indices::Short(starts, columns) => {
                SparseRows::new(cols, starts.as_slice()?, columns.as_slice()?, values).map(View::ShortSparse)
            }
            Indices::Long(starts, columns) => {
                SparseRows::new(cols, starts.as_slice()?, columns.as_slice()?, values).map(View::LongSparse)
            }
        }
        .map_err(exception)
    }
}

/// An operand's elements, where they lie.
#[derive(Clone, Copy)]
pub enum View<'a, T> {
    Host(ArrayView2<'a, T>),
    Device(MatRef<'a, T>),
    ShortSparse(SparseRows<'a, T, i32>),
    LongSparse(SparseRows<'a, T, i64>),
}

impl Operand<'_> {
    pub fn view(&self) -> PyResult<Typed<View<'_, f32>, View<'_, f64>>> {
        Ok(match self {
            Self::Device(held) => typed!(&*held.matrix, |matrix, T| T::wrap(View::Device(matrix.view()))),
            Self::Narrow(array) => Typed::F32(View::Host(array.as_array())),
            Self::Wide(array) => Typed::F64(View::Host(array.as_array())),
            Self::NarrowSparse(rows) => Typed::F32(rows.view()?),
            Self::WideSparse(rows) => Typed::F64(rows.view()?),
        })
    }
}

/// Evaluates `$body` with `$data` as a reference to any kind of view.
macro_rules! either {
    ($view:expr, |$data:ident| $body:expr) => {
        match $view {
            $crate::operand::View::Host($data) => $body,
            $crate::operand::View::Device($data) => $body,
            $crate::operand::View::ShortSparse($data) => $body,
            $crate::operand::View::LongSparse($data) => $body,
        }
    };
}
pub(crate) use either;

/// An operand, to be read as `T` whichever type it has.
pub struct Readable<'a, T>(Box<dyn Data<T> + Send + Sync + 'a>);

macro_rules! readable {
    ($($type:ty: $own:ident, $other:ident;)*) => {$(
        impl<'a> TryFrom<&'a Operand<'_>> for Readable<'a, $type> {
            type Error = PyErr;

            fn try_from(operand: &'a Operand<'_>) -> PyResult<Self> {
                Ok(Self(match operand.view()? {
                    Typed::$own(view) => either!(view, |data| Box::new(data)),
                    Typed::$other(view) => either!(view, |data| Box::new(Converted(data))),
                }))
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
    pub fn read_as<'a, T>(&'a self) -> PyResult<RowViews<'a, T>>
    where
        Readable<'a, T>: TryFrom<&'a Operand<'py>, Error = PyErr>,
    {
        let [y, weights] = [&self.1, &self.2].map(|it| it.as_ref().map(TryInto::try_into).transpose());
        Ok(RowViews((&self.0).try_into()?, y?, weights?))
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
