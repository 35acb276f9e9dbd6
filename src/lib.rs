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
