//! Quantile binning.

use clflow::binning::{self, Binning, Cuts};
use clflow::{Batch, BatchSource};
use numpy::{IntoPyArray, ToPyArray};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyIterator};

use crate::array::{Matrix, Strided, blank};
use crate::operand::Rows;
use crate::process::{Held, run, run_until_signal};
use crate::queue::Queue;
use crate::typed::{Number, Typed, width};

#[pyclass(frozen, module = "clflow._native")]
pub struct BinnedMatrix {
    matrix: Held<Typed<binning::BinnedMatrix<f32>, binning::BinnedMatrix<f64>>>,
}

/// Where the cuts come from.
#[derive(FromPyObject)]
enum Plan<'py> {
    Like(PyRef<'py, BinnedMatrix>),
    Sketch(usize, f64, Vec<usize>),
}

enum Binner<'a, T> {
    Like(&'a Cuts<T>),
    Sketch(Binning),
}

/// Batches from a Python function that starts an iterator of them, already on the device.
struct Iterated<T> {
    start: Py<PyAny>,
    iterator: Option<Py<PyIterator>>,
    /// The features, and perhaps the labels and the weights.
    batch: [Option<Strided<T>>; 3],
    /// What the Python code raised.
    raised: Option<PyErr>,
}

impl<T> Iterated<T> {
    fn call<R>(&mut self, work: impl FnOnce(&mut Self, Python<'_>) -> PyResult<R>) -> clflow::Result<R> {
        Python::attach(|py| py.check_signals().and_then(|()| work(self, py))).map_err(|raised| {
            self.raised = Some(raised);
            clflow::Error::from_source("the batches raised an exception")
        })
    }
}

/// The array in a [`Matrix`] that holds numbers of this type.
trait Holder: Number {
    fn held(matrix: &Matrix) -> PyResult<Strided<Self>>;
}

macro_rules! holders {
    ($($type:ty),*) => {$(
        impl Holder for $type {
            fn held(matrix: &Matrix) -> PyResult<Strided<Self>> {
                Ok(Self::pick(&matrix.matrix)?.share())
            }
        }
    )*};
}
holders!(f32, f64);

impl<T: Holder> BatchSource<T> for Iterated<T> {
    fn reset(&mut self) -> clflow::Result<bool> {
        self.iterator = Some(self.call(|this, py| Ok(this.start.bind(py).call0()?.try_iter()?.unbind()))?);
        Ok(true)
    }

    fn next(&mut self) -> clflow::Result<Option<Batch<'_, T>>> {
        self.batch = Default::default();
        self.batch = self.call(|this, py| {
            let Some(next) = this.iterator.as_ref().and_then(|iterator| iterator.bind(py).clone().next()) else {
                return Ok(Default::default());
            };
            let parts: [Option<Py<Matrix>>; 3] = next?.extract()?;
            let [x, y, weights] = parts.map(|part| part.map(|part| T::held(part.get())).transpose());
            Ok([x?, y?, weights?])
        })?;
        let [x, y, weights] = self.batch.each_ref().map(|part| part.as_ref().map(Strided::view));
        x.map(|x| Ok(Batch::from_device_views(x, y.map_or_else(|| x.block(.., ..0), Ok)?, weights))).transpose()
    }
}

macro_rules! binner {
    ($plan:expr, $T:ident) => {
        match &$plan {
            Plan::Like(other) => Binner::Like($T::pick(&other.matrix)?.cuts()),
            Plan::Sketch(max_bin, missing, categorical) => {
                Binner::Sketch(Binning::new().max_bin(*max_bin).missing(*missing).categorical(categorical.clone()))
            }
        }
    };
}

#[pymethods]
impl BinnedMatrix {
    #[staticmethod]
    fn of_rows(py: Python<'_>, queue: &Queue, plan: Plan<'_>, rows: Rows<'_>) -> PyResult<Self> {
        typed!(rows.0.view()?, |_, T| {
            let (binner, rows) = (binner!(plan, T), rows.read_as::<T>()?);
            let binned = run_until_signal(py, &queue.queue, |queue| match binner {
                Binner::Like(cuts) => rows.with_batch(|batch| cuts.bin(queue, batch)),
                Binner::Sketch(options) => rows.with_batch(|batch| options.bin(queue, batch)),
            });
            Ok(Self { matrix: Held::new(T::wrap(binned?)) })
        })
    }

    #[staticmethod]
    fn of_batches(py: Python<'_>, queue: &Queue, plan: Plan<'_>, start: Py<PyAny>, is_wide: bool) -> PyResult<Self> {
        typed!(width(is_wide), |(), T| {
            let binner = binner!(plan, T);
            let mut source = Iterated::<T> { start, iterator: None, batch: Default::default(), raised: None };
            let binned = run_until_signal(py, &queue.queue, |queue| match binner {
                Binner::Like(cuts) => cuts.bin_source(queue, &mut source),
                Binner::Sketch(options) => options.bin_source(queue, &mut source),
            });
            Ok(Self { matrix: Held::new(T::wrap(source.raised.map_or(binned, Err)?)) })
        })
    }

    fn figures<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        typed!(&*self.matrix, |matrix, T| {
            let (figures, cuts) = (PyDict::new(py), matrix.cuts());
            figures.set_item("shape", (matrix.rows(), matrix.features()))?;
            figures.set_item("offsets", cuts.offsets().to_pyarray(py))?;
            figures.set_item("values", cuts.values().to_pyarray(py))?;
            figures.set_item("page_bytes", size_of::<u32>() * matrix.page().len())?;
            Ok(figures)
        })
    }

    fn bins<'py>(&self, py: Python<'py>, queue: &Queue) -> PyResult<Bound<'py, PyAny>> {
        Ok(typed!(&*self.matrix, |matrix, T| run(py, || matrix.bins(&queue.queue))?).into_pyarray(py).into_any())
    }

    fn labels<'py>(&self, py: Python<'py>, queue: &Queue) -> PyResult<Bound<'py, PyAny>> {
        typed!(&*self.matrix, |matrix, T| {
            Ok(run(py, || matrix.labels().to_ndarray(&queue.queue, &[]))?.into_pyarray(py).into_any())
        })
    }

    fn weights<'py>(&self, py: Python<'py>, queue: &Queue) -> PyResult<Option<Bound<'py, PyAny>>> {
        typed!(&*self.matrix, |matrix, T| {
            let weights = run(py, || matrix.weights().map(|all| all.to_ndarray(&queue.queue, &[])).transpose())?;
            Ok(weights.map(|weights| weights.into_pyarray(py).into_any()))
        })
    }

    fn histogram(
        &self,
        py: Python<'_>,
        queue: &Queue,
        gradients: &Matrix,
        hessians: &Matrix,
        rows: Option<numpy::PyReadonlyArray1<'_, u32>>,
    ) -> PyResult<Matrix> {
        let rows = rows.as_ref().map(|rows| rows.as_array());
        typed!(&*self.matrix, |matrix, S| typed!(&*gradients.matrix, |gradients, T| {
            let (queue, hessians) = (&*queue.queue, T::pick(&hessians.matrix)?);
            let sum = || {
                let rows = rows.map(|rows| clflow::Vector::from_ndarray(queue, rows)).transpose()?;
                let mut sums = blank::<T>(queue, (matrix.cuts().values().len(), 2), clflow::ndarray::Order::RowMajor)?;
                let (gradients, hessians) = (gradients.view().col(0)?, hessians.view().col(0)?);
                let rows = rows.as_ref().map(clflow::Vector::view);
                binning::histogram(queue, matrix, gradients, hessians, rows, &mut sums, &[]).map(|_| sums)
            };
            Ok(Matrix::new(T::wrap(run(py, sum)?)))
        }))
    }
}
