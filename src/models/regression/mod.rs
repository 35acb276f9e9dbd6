//! Least squares: one pass over the data, Cholesky or a spectral solve, and more passes only if accuracy calls for
//! them.

mod condition;
mod equations;
mod estimate;
mod groups;
mod inverse;
mod ladder;
mod model;
mod null_space;
mod options;
mod predict;
mod refine;
mod residuals;
mod ridge_path;
mod solution;
mod spectrum;
mod whiten;

pub use estimate::Estimate;
pub use groups::GroupFits;
pub use model::LinearModel;
pub use options::{LinearRegression, Rung, Solver};
pub use ridge_path::RidgePath;
