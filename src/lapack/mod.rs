//! Cholesky factorisation and the symmetric eigenproblem.
//!
//! A numerical failure is a value, not a broken queue: the routine leaves a code in a device scalar, `info`, and
//! [`check`] turns that into an error when the caller is ready to wait.

mod cholesky;
mod eigen;
mod info;

pub use cholesky::{log_determinant, potrf, potri, potrs};
pub use eigen::{syevd, syevd_values};
pub use info::check;
