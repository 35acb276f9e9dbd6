#![doc = include_str!("../README.md")]

mod array;
pub mod blas;
mod error;
pub mod lapack;
mod models;
pub mod ops;
mod runtime;
mod stats;
mod storage;

pub use array::{
    AsMatMut, AsMatRef, AsVecMut, AsVecRef, Element, MatMut, MatRef, Matrix, Real, Scalar, Uplo, VecMut, VecRef, Vector,
};
pub use error::{CallSite, Error, Result};
pub use models::{Estimate, GroupFits, LinearModel, LinearRegression, RidgePath, Rung, Solver};
pub use ndarray;
pub use runtime::{
    Context, ContextBuilder, Device, DeviceKind, Event, Gate, Hazards, Launch, MemoryUsage, Pending, Program, Queue,
    QueueBuilder, Span, Trace, Variant,
};
pub use stats::{Batch, BatchSource, Batches, Data, Moments};
#[cfg(feature = "interop")]
pub use {array::Lending, cl_sys, runtime::Loan};

#[doc(hidden)] //TUNE
pub static KNOBS: std::sync::Mutex<Vec<(String, usize)>> = std::sync::Mutex::new(Vec::new()); //TUNE
pub(crate) fn knob(name: &str, default: usize) -> usize { if std::hint::black_box(unsafe { (&raw const NO_KNOBS).read() }) { return default; } KNOBS.lock().unwrap().iter().rfind(|k| k.0 == name).map_or(default, |k| k.1) } //TUNE
#[doc(hidden)] pub static mut NO_KNOBS: bool = true; //TUNE
