//! Least squares: one pass over the data, Cholesky or a spectral solve, and more passes only if accuracy calls for
//! them.
//!
//! Data flows one way: moments → `equations` → `factor` → `solution` → `diagnostics` → `inference` → `model`. `ladder`
//! reads the diagnostics, and decides whether a solution needs further passes before it goes on. `absorb` comes
//! before all that, and robust errors, from `residuals`, after it.

mod absorb;
mod candidate;
mod condition;
mod constraints;
mod covariance;
mod dependency_check;
mod diagnostics;
mod equations;
mod factor;
mod features;
mod first_pass;
mod fit;
mod gradient;
mod groups;
mod inference;
mod intervals;
mod kinds;
mod ladder;
mod leave_one_out;
mod model;
mod null_space;
mod options;
mod predict;
mod refine;
mod report;
mod residuals;
mod ridge_path;
mod saved;
mod second_gram;
mod solution;
mod spectrum;
mod summary;
mod whiten;

pub use absorb::FixedEffects;
pub(super) use equations::Equations;
pub(super) use features::{Features, features_of};
pub(super) use fit::duties;
#[cfg(test)]
pub(crate) use gradient::exercise as exercise_gradient;
pub use groups::GroupFits;
pub use intervals::{Influence, Interval};
pub use kinds::{Rung, Solver};
pub use model::LinearModel;
pub use options::LinearRegression;
pub use ridge_path::RidgePath;
