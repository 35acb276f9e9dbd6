//! Least squares: one pass over the data, Cholesky or a spectral solve, and more passes only if accuracy calls for
//! them.
//!
//! Data flows one way: moments → `equations` → `factor` → `solution` → `diagnostics` → `inference` → `model`. `ladder`
//! reads the diagnostics, and decides whether a solution needs further passes before it goes on.

mod candidate;
mod condition;
mod dependency_check;
mod diagnostics;
mod equations;
mod estimate;
mod factor;
mod first_pass;
mod fit;
mod gradient;
mod groups;
mod inference;
mod kinds;
mod ladder;
mod model;
mod null_space;
mod options;
mod predict;
mod refine;
mod ridge_path;
mod saved;
mod second_gram;
mod solution;
mod spectrum;
mod whiten;

pub use estimate::Estimate;
#[cfg(test)]
pub(crate) use gradient::exercise as exercise_gradient;
pub use groups::GroupFits;
pub use kinds::{Rung, Solver};
pub use model::LinearModel;
pub use options::LinearRegression;
pub use ridge_path::RidgePath;
