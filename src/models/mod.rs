//! Statistical models.

mod affine;
mod pca;
mod regression;

pub use pca::{Pca, PcaModel, TruncatedSvd};
pub use regression::{Estimate, GroupFits, LinearModel, LinearRegression, RidgePath, Rung, Solver};
