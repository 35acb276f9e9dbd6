#![doc = include_str!(concat!(env!("OUT_DIR"), "/front.md"))]

mod array;
pub mod batched;
pub mod binning;
pub mod blas;
pub mod diagnostics;
mod error;
pub mod host;
mod kernels;
pub mod lapack;
pub mod map;
mod models;
pub mod ops;
mod precompile;
pub mod random;
mod runtime;
mod stats;
mod storage;
mod team;
mod text;

pub use array::{
    AsMatMut, AsMatRef, AsVecMut, AsVecRef, Element, Lending, MatMut, MatRef, Matrix, Real, Scalar, StackMut, StackRef,
    Uplo, VecMut, VecRef, Vector,
};
#[cfg(feature = "interop")]
pub use cl_sys;
pub use error::{CallSite, Error, Result};
pub use models::{
    Covariance, Estimate, Family, FixedEffects, Glm, GlmModel, GroupFits, Influence, Interval, LinearModel,
    LinearRegression, Link, Pca, PcaModel, Penalty, PenaltyPath, Progress, RidgePath, Rung, Solver, Summary,
    TruncatedSvd, WaldTest,
};
#[cfg(feature = "mpi")]
pub use mpi;
pub use ndarray;
pub use precompile::precompile;
pub use runtime::{
    Allocator, Buffer, BufferRequest, Context, ContextBuilder, Device, DeviceKind, Devices, DevicesBuilder, Event,
    Gate, Graph, Hazards, HostGenerator, Launch, Loan, MemoryUsage, Pending, Program, Queue, QueueBuilder, Span, Trace,
    Variant,
};
pub use stats::{Batch, BatchSource, Batches, Codes, Converted, Data, Levels, Moments, SparseRows};
#[cfg(feature = "mpi")]
pub use team::MpiCommunicator;
pub use team::{Communicator, Team};

/// The manual, a page to a module. These hold no code, and exist only in the documentation.
#[cfg(all(doc, not(doctest)))]
pub mod guide {
    include!(concat!(env!("OUT_DIR"), "/guides.rs"));
}

#[cfg(doctest)]
#[doc = include_str!("../docs/tutorial.md")]
#[doc = include_str!("../docs/inference.md")]
#[doc = include_str!("../docs/glm.md")]
mod pages {}

#[cfg(test)]
mod checks;
