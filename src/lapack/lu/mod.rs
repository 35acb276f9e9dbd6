//! The LU factorisation with partial pivoting, and what follows from it.

mod factor;
mod figures;
mod interchange;
mod solve;

pub use factor::getrf;
pub use figures::{determinant, gecon, lu_growth, signed_log_determinant};
pub use solve::{getri, getrs};
