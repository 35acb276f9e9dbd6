//! Vector and matrix products, and triangular solves.
//!
//! Views make transposes and blocks free, so there are no `trans` or `ld` arguments: pass `a.t()`. With `beta == 0` the
//! output is not read, so it may hold NaN.

mod gemm;
mod gemv;
mod trsm;
mod vector;

pub(crate) use gemm::{Product, staging_of};
pub use gemm::{Trial, gemm, syrk, tune};
pub use gemv::gemv;
pub use trsm::{Diag, trsm};
pub(crate) use trsm::{leaf_groups, split_point};
pub use vector::{axpy, dot, iamax, iamin, nrm2, scale};
