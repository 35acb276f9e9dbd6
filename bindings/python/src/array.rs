//! Arrays on the device, and data from either side.

use clflow::ndarray::{ArrayView2, Order};
use clflow::{Batch, MatRef, Scalar, Vector, blas, ops};
use numpy::{IntoPyArray, PyReadonlyArray2};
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

/// Zeros that lie in `order`. NumPy's results lie by rows.
pub fn zeros<T: Number>(
    queue: &clflow::Queue,
    (rows, cols): (usize, usize),
    order: Order,
) -> clflow::Result<clflow::Matrix<T>> {
    clflow::Matrix::from_buffer(clflow::Matrix::zeros(queue, rows, cols)?.into_buffer(), rows, cols, order)
}

/// Whether a column that is not negative holds only whole numbers. One number comes back from the device.
fn is_whole<T: Number>(queue: &clflow::Queue, column: MatRef<'_, T>, epsilon: T) -> clflow::Result<bool> {
    // Numbers near this one are 1 apart, so adding and subtracting it rounds.
    let rounder = T::from_f64(1.5 / epsilon.into_f64());
    let shifts = [Vector::from_ndarray(queue, &[-rounder])?, Vector::from_ndarray(queue, &[rounder])?];
    let (mut rest, mut whole) = (Vector::zeros(queue, column.nrows())?, Vector::zeros(queue, column.nrows())?);
    let mut ready = ops::copy(queue, column, &mut rest, &[])?;
    // A large number may be rounded to a neighbour. That leaves a small whole number, which the second turn takes.
    for _ in 0..2 {
        ready = ops::copy(queue, &rest, &mut whole, &[&ready])?;
        for shift in &shifts {
            ready = ops::subtract_cols(queue, shift, &mut whole, &[&ready])?;
        }
        ready = blas::axpy(queue, -T::ONE, &whole, &mut rest, &[&ready])?;
    }
    let mut norm = Scalar::new(queue, T::ZERO)?;
    let measured = blas::nrm2(queue, &rest, &mut norm, &[&ready])?;
    Ok(norm.get(queue, &[&measured])? == T::ZERO)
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

    fn is_whole(&self, py: Python<'_>, queue: &Queue) -> PyResult<bool> {
        typed!(&*self.matrix, |matrix, T| run(py, || is_whole(&queue.queue, matrix.view(), T::EPSILON)))
    }

    fn transposed(&self, py: Python<'_>) -> PyResult<Self> {
        typed!(&*self.matrix, |matrix, T| {
            let order = Order::row_major(matrix.order().is_column_major());
            let turn =
                || clflow::Matrix::from_buffer(matrix.share().into_buffer(), matrix.ncols(), matrix.nrows(), order);
            Ok(Self::new(T::wrap(run(py, turn)?)))
        })
    }

    fn cast(&self, py: Python<'_>, queue: &Queue, is_wide: bool) -> PyResult<Self> {
        typed!(&*self.matrix, |from, S| typed!(width(is_wide), |(), T| {
            let convert = || {
                let mut to = zeros::<T>(&queue.queue, from.shape(), from.order())?;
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

/// Features, and perhaps targets and weights.
#[derive(FromPyObject)]
pub struct Rows<'py>(pub Operand<'py>, pub Option<Operand<'py>>, pub Option<Operand<'py>>);

pub struct RowViews<'a, T> {
    pub x: View<'a, T>,
    pub y: Option<View<'a, T>>,
    pub weights: Option<View<'a, T>>,
}

impl Rows<'_> {
    pub fn views(&self) -> PyResult<Typed<RowViews<'_, f32>, RowViews<'_, f64>>> {
        typed!(self.0.view(), |x, T| {
            let [y, weights] =
                [&self.1, &self.2].map(|operand| operand.as_ref().map(|it| T::pick(&it.view()).copied()));
            Ok(T::wrap(RowViews { x, y: y.transpose()?, weights: weights.transpose()? }))
        })
    }
}

impl<T: Number> RowViews<'_, T> {
    pub fn batch(&self) -> Batch<'_, T> {
        let batch = either!(&self.x, |x| match &self.y {
            Some(y) => either!(y, |y| Batch::new(x, y)),
            None => Batch::unlabelled(x),
        });
        self.weights.iter().fold(batch, |batch, weights| either!(weights, |weights| batch.weights(weights)))
    }
}
