//! Statistical models.

mod affine;
mod pca;
mod regression;

pub use pca::{Pca, PcaModel, TruncatedSvd};
#[cfg(test)]
pub(crate) use regression::exercise_gradient;
pub use regression::{Estimate, GroupFits, LinearModel, LinearRegression, RidgePath, Rung, Solver};
