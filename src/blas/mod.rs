//! Vector and matrix products, and triangular solves.
//!
//! Views make transposes and blocks free, so there are no `trans` or `ld` arguments: pass `a.t()`. With `beta == 0` the
//! output is not read, so it may hold NaN.

mod gemm;
mod gemv;
mod gram;
pub mod indirect;
mod structured;
mod trial;
mod trsm;
mod tune;
mod vector;

pub(crate) use gemm::{Product, Stacks, gemm_builds};
pub use gemm::{gemm, syrk};
pub use gemv::gemv;
pub(crate) use gram::{Gram, Summation, gram_builds};
pub use structured::{symm, trmm};
pub use trial::Trial;
pub(crate) use trial::seconds_per_call;
pub use trsm::{Diag, trsm};
pub(crate) use trsm::{leaf_groups, split_point};
pub use tune::tune;
pub use vector::{axpy, dot, iamax, iamin, nrm2, scale};
