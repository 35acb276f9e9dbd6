//! Factorisations, and what follows from them: Cholesky, LU, QR, the SVD and the symmetric eigenproblem.
//!
//! A numerical failure is a value, not a broken queue: the routine leaves a code in a device scalar, `info`, and
//! [`check`] turns that into an error when the caller is ready to wait.

mod cholesky;
mod eigen;
mod householder;
mod info;
mod lu;
mod norm;
mod qr;
pub(crate) mod small;
mod strip;
mod svd;
mod triangular;

pub(crate) use cholesky::factor_and_solve;
pub use cholesky::{log_determinant, potrf, potri, potrs};
pub(crate) use eigen::graded::Graded;
pub(crate) use eigen::small::eigenpairs;
pub use eigen::{syevd, syevd_values, sygvd};
pub use info::check;
pub(crate) use info::verdict;
pub use lu::{determinant, gecon, getrf, getri, getrs, lu_growth, signed_log_determinant};
pub(crate) use norm::norms;
pub use norm::{Norm, lange};
pub(crate) use qr::inner_sides;
pub use qr::{geqrf, orgqr, ormqr, qr};
pub(crate) use svd::vector_counts;
pub use svd::{least_squares, pseudoinverse, svd, svd_values};
pub use triangular::trtri;
#[cfg(test)]
pub(crate) use {strip::Strip, svd::exercise_bidiagonal_svd};

/// Whether a matrix that is held as factors, and so has no view to transpose, is used as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Trans {
    /// The matrix.
    No,
    /// Its transpose.
    Yes,
}
