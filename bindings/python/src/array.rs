//! Arrays on the device.

use clflow::map::Map;
use clflow::ndarray::Order;
use clflow::ops::{self, Reduction};
use clflow::{Element, MatRef, Vector};
use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::process::{Held, exception, run};
use crate::queue::Queue;
use crate::typed::{Number, Typed, width};

/// A matrix within a buffer that others may share.
pub struct Strided<T> {
    buffer: Vector<T>,
    offset: usize,
    shape: (usize, usize),
    strides: (usize, usize),
}

impl<T: Element> From<clflow::Matrix<T>> for Strided<T> {
    fn from(matrix: clflow::Matrix<T>) -> Self {
        let shape @ (rows, cols) = matrix.shape();
        let strides = if matrix.order().is_row_major() { (cols, 1) } else { (1, rows) };
        Self { buffer: matrix.into_buffer(), offset: 0, shape, strides }
    }
}

impl<T: Element> Strided<T> {
    pub fn view(&self) -> MatRef<'_, T> {
        self.try_view().expect("it was checked when it was made")
    }

    pub fn share(&self) -> Self {
        Self { buffer: self.buffer.share(), ..*self }
    }

    fn try_view(&self) -> clflow::Result<MatRef<'_, T>> {
        self.buffer.view().slice(self.offset..)?.as_matrix(self.shape, self.strides)
    }

    /// Another matrix in the same buffer, that starts `skipped` elements later.
    fn with(&self, skipped: usize, shape: (usize, usize), strides: (usize, usize)) -> clflow::Result<Self> {
        let offset = if shape.0 == 0 || shape.1 == 0 { 0 } else { self.offset.saturating_add(skipped) };
        let other = Self { offset, shape, strides, ..self.share() };
        other.try_view()?;
        Ok(other)
    }

    /// The order that walks through it most closely.
    fn order(&self) -> Order {
        Order::row_major(self.strides.1 <= self.strides.0)
    }

    /// The distance between its elements, row by row, if there is only one.
    fn even_step(&self) -> Option<usize> {
        match (self.shape, self.strides) {
            ((_, ..=1), (step, _)) | ((..=1, _), (_, step)) => Some(step.max(1)),
            ((_, cols), (down, step)) => (down == cols * step).then_some(step),
        }
    }
}

/// It is never written once it has been made.
#[pyclass(frozen, module = "clflow._native")]
pub struct Matrix {
    pub matrix: Held<Typed<Strided<f32>, Strided<f64>>>,
}

impl Matrix {
    pub fn new(matrix: Typed<clflow::Matrix<f32>, clflow::Matrix<f64>>) -> Self {
        Self::of(typed!(matrix, |matrix, T| T::wrap(matrix.into())))
    }

    fn of(matrix: Typed<Strided<f32>, Strided<f64>>) -> Self {
        Self { matrix: Held::new(matrix) }
    }
}

/// An output that lies in `order`. NumPy's results lie by rows.
pub fn blank<T: Element>(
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
        typed!(&*self.matrix, |matrix, T| matrix.shape)
    }

    #[getter]
    fn is_wide(&self) -> bool {
        matches!(*self.matrix, Typed::F64(_))
    }

    fn download<'py>(&self, py: Python<'py>, queue: &Queue) -> PyResult<Bound<'py, PyAny>> {
        typed!(&*self.matrix, |matrix, T| {
            Ok(run(py, || matrix.view().to_ndarray(&queue.queue, &[]))?.into_pyarray(py).into_any())
        })
    }

    fn transposed(&self) -> PyResult<Self> {
        typed!(&*self.matrix, |matrix, T| {
            let ((rows, cols), (down, across)) = (matrix.shape, matrix.strides);
            Ok(Self::of(T::wrap(matrix.with(0, (cols, rows), (across, down)).map_err(exception)?)))
        })
    }

    /// `count` rows, `step` apart, without a copy.
    fn sliced(&self, first: usize, count: usize, step: usize) -> PyResult<Self> {
        typed!(&*self.matrix, |matrix, T| {
            let (down, across) = matrix.strides;
            let rows = matrix.with(first * down, (count, matrix.shape.1), (down * step, across));
            Ok(Self::of(T::wrap(rows.map_err(exception)?)))
        })
    }

    /// The leading elements, row by row, in another shape.
    fn reshaped(&self, py: Python<'_>, queue: &Queue, rows: usize, cols: usize) -> PyResult<Self> {
        typed!(&*self.matrix, |matrix, T| {
            let reshape = || {
                if let Some(step) = matrix.even_step() {
                    return matrix.with(0, (rows, cols), (cols * step, step));
                }
                let mut by_rows = blank(&queue.queue, matrix.shape, Order::RowMajor)?;
                ops::copy(&queue.queue, matrix.view(), &mut by_rows, &[])?;
                Strided::from(by_rows).with(0, (rows, cols), (cols, 1))
            };
            Ok(Self::of(T::wrap(run(py, reshape)?)))
        })
    }

    /// The rows that `indices` name.
    fn gathered(&self, py: Python<'_>, queue: &Queue, indices: PyReadonlyArray1<'_, i64>) -> PyResult<Self> {
        let (queue, indices) = (&*queue.queue, indices.as_array());
        typed!(&*self.matrix, |matrix, T| {
            let gather = || {
                let mut rows = blank(queue, (indices.len(), matrix.shape.1), Order::RowMajor)?;
                let indices = Vector::from_ndarray(queue, indices)?;
                ops::gather_rows(queue, matrix.view(), indices, &mut rows, &[]).map(|_| rows)
            };
            Ok(Self::new(T::wrap(run(py, gather)?)))
        })
    }

    fn cast(&self, py: Python<'_>, queue: &Queue, is_wide: bool) -> PyResult<Self> {
        typed!(&*self.matrix, |from, S| typed!(width(is_wide), |(), T| {
            let convert = || {
                let mut to = blank::<T>(&queue.queue, from.shape, from.order())?;
                ops::cast(&queue.queue, from.view(), &mut to, &[]).map(|_| to)
            };
            Ok(Self::new(T::wrap(run(py, convert)?)))
        }))
    }

    /// Element by element. A single row or column of either is repeated to make the `shape`.
    fn combined(
        &self,
        py: Python<'_>,
        queue: &Queue,
        sign: &str,
        other: &Self,
        shape: (usize, usize),
    ) -> PyResult<Self> {
        typed!(&*self.matrix, |left, T| {
            let right: &Strided<T> = T::pick(&other.matrix)?;
            let combine = || {
                let order = if left.shape == shape { left.order() } else { right.order() };
                let (mut out, left, right) = (blank::<T>(&queue.queue, shape, order)?, left.view(), right.view());
                let map = Map::new();
                let (a, b) = (map.read(&left), map.read(&right));
                map.write(&mut out).set(match sign {
                    "+" => a + b,
                    "-" => a - b,
                    "*" => a * b,
                    "/" => a / b,
                    "**" => a.powf(b),
                    _ => a.copysign(b),
                });
                map.run(&queue.queue, &[])?;
                Ok(out)
            };
            Ok(Self::new(T::wrap(run(py, combine)?)))
        })
    }

    /// A column with a figure for each of this one's columns.
    fn reduced(&self, py: Python<'_>, queue: &Queue, name: &str) -> PyResult<Self> {
        let reduction = match name {
            "sum" => Reduction::Sum,
            "mean" => Reduction::Mean,
            "min" => Reduction::Min,
            "max" => Reduction::Max,
            _ => return Err(PyValueError::new_err(format!("there is no reduction called {name}"))),
        };
        typed!(&*self.matrix, |matrix, T| {
            let reduce = || {
                let mut out = blank::<T>(&queue.queue, (matrix.shape.1, 1), Order::RowMajor)?;
                ops::reduce_cols(&queue.queue, reduction, matrix.view(), out.view_mut().col(0)?, &[]).map(|_| out)
            };
            Ok(Self::new(T::wrap(run(py, reduce)?)))
        })
    }
}
