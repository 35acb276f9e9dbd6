//! The library's one error type.

use std::fmt;
use std::panic::Location;
use std::path::PathBuf;
use std::sync::Arc;

/// The result of every fallible call in clflow.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A call into clflow: its name, and where the caller made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CallSite {
    /// The function that was called, such as `"gemm"`.
    pub operation: &'static str,
    /// The caller's file and line.
    pub location: &'static Location<'static>,
}

impl CallSite {
    #[track_caller]
    pub(crate) fn here(operation: &'static str) -> Self {
        Self { operation, location: Location::caller() }
    }

    pub(crate) fn shape(self, message: impl Into<String>) -> Error {
        Error::Shape { message: message.into(), at: self }
    }

    pub(crate) fn invalid(self, message: impl Into<String>) -> Error {
        Error::InvalidArgument { message: message.into(), at: self }
    }

    pub(crate) fn unsupported(self, message: impl Into<String>) -> Error {
        Error::Unsupported { message: message.into(), at: self }
    }
}

/// Shows `file:line`.
impl fmt::Display for CallSite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.location.file(), self.location.line())
    }
}

/// Why a call failed. The field `at` is always the call that failed.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's doc names its fields")]
pub enum Error {
    /// OpenCL is not installed, or has no device. `message` says what to install.
    #[error("{message}")]
    #[non_exhaustive]
    NoDevice { message: String },

    /// None of the `available` devices matches `selector`.
    #[error(
        "no OpenCL device matches {selector:?}; give cpu, gpu, an index or part of a name from: {}",
        available.join(", ")
    )]
    #[non_exhaustive]
    DeviceNotFound { selector: String, available: Vec<String> },

    /// The OpenCL `function` returned `code`, whose name is `code_name`.
    #[error("{}: {function} failed with {code_name} ({code}) (at {at})", at.operation)]
    #[non_exhaustive]
    Driver { function: &'static str, code: i32, code_name: &'static str, at: CallSite },

    /// `program` did not compile. `log` is the compiler's output.
    #[error("{}: building {program} failed with {code_name} ({code}) (at {at})\n{log}", at.operation)]
    #[non_exhaustive]
    Build { program: String, code: i32, code_name: &'static str, log: String, at: CallSite },

    /// An allocation of `requested` bytes failed, for the `reason` given.
    #[error("{}: cannot allocate {requested} bytes: {reason} (at {at})", at.operation)]
    #[non_exhaustive]
    OutOfMemory { requested: usize, reason: String, at: CallSite },

    /// The device cannot do what was asked, such as f64 arithmetic without fp64.
    #[error("{}: {message} (at {at})", at.operation)]
    #[non_exhaustive]
    Unsupported { message: String, at: CallSite },

    /// Shapes do not agree, or an index is out of range.
    #[error("{}: {message} (at {at})", at.operation)]
    #[non_exhaustive]
    Shape { message: String, at: CallSite },

    /// An argument cannot be used: it belongs to another context, say, or an output overlaps an input.
    #[error("{}: {message} (at {at})", at.operation)]
    #[non_exhaustive]
    InvalidArgument { message: String, at: CallSite },

    /// Under [`Hazards::Report`](crate::Hazards::Report): the call conflicts with an `earlier` one that its
    /// dependencies do not cover. `kind` is `"read after write"`, `"write after read"` or `"write after write"`.
    #[error(
        "{}: {kind} hazard with {} (at {earlier}); add that call's event to the dependencies (at {at})",
        at.operation, earlier.operation
    )]
    #[non_exhaustive]
    Hazard { kind: &'static str, earlier: CallSite, at: CallSite },

    /// A Cholesky factorisation failed at `pivot`, counted from 0.
    #[error("{}: the matrix is not positive definite at pivot {pivot}, counted from 0 (at {at})", at.operation)]
    #[non_exhaustive]
    NotPositiveDefinite { pivot: usize, at: CallSite },

    /// A matrix has no inverse: `pivot` of its triangular factor, counted from 0, is exactly zero.
    #[error("{}: the matrix is singular: pivot {pivot}, counted from 0, is zero (at {at})", at.operation)]
    #[non_exhaustive]
    Singular { pivot: usize, at: CallSite },

    /// An iteration did not converge. `message` says which.
    #[error("{}: {message} (at {at})", at.operation)]
    #[non_exhaustive]
    NotConverged { message: String, at: CallSite },

    /// The likelihood of a generalised linear model has no maximum: some combination of these `features`, counted from
    /// 0, fits some rows perfectly, and their coefficients grow without bound.
    #[error(
        "{}: the rows are separated by the features {features:?}, counted from 0, so their coefficients have no finite \
         estimates; drop them or the rows that they fit perfectly, or add a penalty (at {at})",
        at.operation
    )]
    #[non_exhaustive]
    Separated { features: Vec<usize>, at: CallSite },

    /// Cholesky was forced on features that are collinear to working precision.
    #[error(
        "{}: the features are collinear, so Cholesky cannot solve this fit; use the auto or spectral solver (at {at})",
        at.operation
    )]
    #[non_exhaustive]
    Collinear { at: CallSite },

    /// NaN or infinity was found. `message` says where.
    #[error("{}: {message} (at {at})", at.operation)]
    #[non_exhaustive]
    NonFinite { message: String, at: CallSite },

    /// Reading or writing the file at `path` failed, for the reason in `message`.
    #[error("{}: {message}", path.display())]
    #[non_exhaustive]
    File { path: PathBuf, message: String },

    /// A [`BatchSource`](crate::BatchSource) failed. [`Error::from_source`] makes one.
    #[error(transparent)]
    #[non_exhaustive]
    Source { error: Arc<dyn std::error::Error + Send + Sync> },

    /// Another `rank` of a [`Team`](crate::Team) failed or cannot be reached, as `message` says.
    #[error("{}: on rank {rank}: {message} (at {at})", at.operation)]
    #[non_exhaustive]
    Rank { rank: usize, message: String, at: CallSite },

    /// The data has no rows, or none with weight.
    #[error("{}: the data has no rows, or none with weight; at least one is needed (at {at})", at.operation)]
    #[non_exhaustive]
    NoRows { at: CallSite },

    /// The call was stopped, through [`Queue::cancel_when`](crate::Queue::cancel_when).
    #[error("{}: cancelled (at {at})", at.operation)]
    #[non_exhaustive]
    Cancelled { at: CallSite },

    /// The [host task](crate::host::task) that was submitted `at` returned `error`.
    #[error("{}: {error} (at {at})", at.operation)]
    #[non_exhaustive]
    Task { error: Arc<dyn std::error::Error + Send + Sync>, at: CallSite },

    /// The [host task](crate::host::task) that was submitted `at` panicked with `message`.
    #[error("{}: panicked: {message} (at {at})", at.operation)]
    #[non_exhaustive]
    TaskPanicked { message: String, at: CallSite },
}

impl Error {
    /// The message without the caller's file and line, for a program that shows it to its own users.
    pub fn message(&self) -> String {
        match self {
            Self::Driver { at, .. }
            | Self::Build { at, .. }
            | Self::OutOfMemory { at, .. }
            | Self::Unsupported { at, .. }
            | Self::Shape { at, .. }
            | Self::InvalidArgument { at, .. }
            | Self::NotPositiveDefinite { at, .. }
            | Self::Singular { at, .. }
            | Self::NotConverged { at, .. }
            | Self::Separated { at, .. }
            | Self::Collinear { at }
            | Self::NonFinite { at, .. }
            | Self::Rank { at, .. }
            | Self::Cancelled { at }
            | Self::Task { at, .. }
            | Self::TaskPanicked { at, .. }
            | Self::NoRows { at } => self.to_string().replace(&format!(" (at {at})"), ""),
            _ => self.to_string(),
        }
    }

    /// Wraps the failure of your own [`BatchSource`](crate::BatchSource).
    pub fn from_source(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Source { error: error.into().into() }
    }
}
