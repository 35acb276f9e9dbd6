//! Cholesky factorisation and the symmetric eigenproblem.
//!
//! A numerical failure is a value, not a broken queue: the routine leaves a code in a device scalar, `info`, and
//! [`check`] turns that into an error when the caller is ready to wait.

mod cholesky;
mod eigen;
mod info;

pub(crate) use cholesky::factor_and_solve;
pub use cholesky::{log_determinant, potrf, potri, potrs};
pub(crate) use eigen::small::eigenpairs;
pub use eigen::{syevd, syevd_values};
pub use info::check;
