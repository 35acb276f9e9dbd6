//! Linear algebra and regression on any OpenCL device.

mod array;
pub mod blas;
mod error;
pub mod lapack;
mod models;
pub mod ops;
mod runtime;
mod stats;

pub use array::{AsMatMut, AsMatRef, AsVecMut, AsVecRef, Element, MatMut, MatRef, Matrix, Real, Scalar, Uplo, VecMut, VecRef, Vector};
pub use error::{CallSite, Error, Result};
pub use models::{LinearModel, LinearRegression, Solver};
pub use ndarray;
pub use stats::Data;
pub use runtime::{
    Context, ContextBuilder, Device, DeviceKind, Event, Gate, Hazards, Launch, MemoryUsage, Pending, Program, Queue, QueueBuilder, Variant,
};
