//! The native half of the Python package. python/clflow/_native.pyi describes it, and the package hides it.
//!
//! The Python half has already made every array two-dimensional, aligned, and of `float32` or `float64`.

#[macro_use]
mod typed;

mod allocator;
mod array;
mod binning;
mod glm;
mod groups;
mod inference;
mod labels;
mod linalg;
mod moments;
mod operand;
mod pca;
mod process;
mod queue;
mod regression;

#[pyo3::pymodule(name = "_native")]
mod native {
    #[pymodule_export]
    use crate::linalg::Stack;
    #[pymodule_export]
    use crate::{
        array::Matrix, binning::BinnedMatrix, glm::GlmModel, groups::fit_groups, labels::Codes, moments::Moments,
        pca::PcaModel, process::NoRowsError, queue::Queue, regression::LinearModel,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
