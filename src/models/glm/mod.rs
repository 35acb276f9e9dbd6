//! Generalised linear models, and the lasso.
//!
//! `newton` minimises a deviance, with a `pass` over the rows for each point that it tries. A step is a weighted Gram
//! matrix and a Cholesky solve, or with an L1 penalty the `active_set` method. Least squares needs no steps, so its
//! `lasso` goes from the moments straight to that method.

mod active_set;
mod classes;
mod errors;
mod family;
mod fit;
mod folds;
mod lasso;
mod likelihood;
mod model;
mod newton;
mod objective;
mod options;
mod pass;
mod path;
mod penalty;
mod predict;
mod record;
mod separation;
mod summary;
mod survey;

pub(super) use active_set::tolerance as active_set_tolerance;
pub use family::{Family, Link};
pub use model::GlmModel;
pub use options::{Glm, Progress};
pub use path::PenaltyPath;
pub use penalty::Penalty;
