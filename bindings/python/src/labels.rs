//! The codes of clusters, absorbed factors and groups.

use clflow::{Batch, Real, Vector};
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

use crate::process::{Held, run};
use crate::queue::Queue;

/// Codes on the device.
#[pyclass(frozen, module = "clflow._native")]
pub struct Codes(Held<Vector<u32>>);

#[pymethods]
impl Codes {
    #[new]
    fn new(py: Python<'_>, queue: &Queue, codes: PyReadonlyArray1<'_, u32>) -> PyResult<Self> {
        let codes = codes.as_array();
        run(py, || Vector::from_ndarray(&queue.queue, codes)).map(|codes| Self(Held::new(codes)))
    }
}

#[derive(FromPyObject)]
pub enum Column<'py> {
    Device(PyRef<'py, Codes>),
    Host(PyReadonlyArray1<'py, u32>),
}

impl Column<'_> {
    pub fn codes(&self) -> clflow::Codes<'_> {
        match self {
            Self::Device(held) => (&*held.0).into(),
            Self::Host(array) => array.as_array().into(),
        }
    }
}

/// The columns of clusters, and the absorbed factors.
#[derive(FromPyObject)]
pub struct Labels<'py>(Vec<Column<'py>>, Vec<Column<'py>>);

pub struct LabelViews<'a>([Vec<clflow::Codes<'a>>; 2]);

impl Labels<'_> {
    pub fn views(&self) -> LabelViews<'_> {
        LabelViews([&self.0, &self.1].map(|columns| columns.iter().map(Column::codes).collect()))
    }
}

impl<'a> LabelViews<'a> {
    pub fn add_to<'b, T: Real>(&'b self, batch: Batch<'b, T>) -> Batch<'b, T> {
        let [clusters, factors]: &[Vec<clflow::Codes<'b>>; 2] = &self.0;
        factors.iter().copied().fold(clusters.iter().copied().fold(batch, Batch::cluster), Batch::absorb)
    }
}
