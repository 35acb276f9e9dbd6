#![doc = include_str!("../README.md")]

mod array;
pub mod blas;
mod error;
pub mod lapack;
mod models;
pub mod ops;
pub mod random;
mod runtime;
mod stats;
mod storage;

pub use array::{
    AsMatMut, AsMatRef, AsVecMut, AsVecRef, Element, Lending, MatMut, MatRef, Matrix, Real, Scalar, Uplo, VecMut,
    VecRef, Vector,
};
#[cfg(feature = "interop")]
pub use cl_sys;
pub use error::{CallSite, Error, Result};
pub use models::{
    Estimate, GroupFits, LinearModel, LinearRegression, Pca, PcaModel, RidgePath, Rung, Solver, TruncatedSvd,
};
pub use ndarray;
pub use runtime::{
    Allocator, Buffer, BufferRequest, Context, ContextBuilder, Device, DeviceKind, Devices, DevicesBuilder, Event,
    Gate, Hazards, HostGenerator, Launch, Loan, MemoryUsage, Pending, Program, Queue, QueueBuilder, Span, Trace,
    Variant,
};
pub use stats::{Batch, BatchSource, Batches, Data, Moments};
