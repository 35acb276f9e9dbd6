//! What the inference of every model shares: covariances, tests and summaries.
//!
//! It all works in the coordinates of a [`Basis`], so that neither offsets nor units cost any digits.

mod basis;
mod clusters;
mod estimate;
mod meat;
mod sandwich;
mod spread;
mod summary;
mod wald;

pub(super) use basis::{Basis, Coordinates, congruent, product};
pub(super) use clusters::{ClusterSums, Pile};
pub use estimate::Estimate;
pub(super) use estimate::t_quantile;
pub(super) use meat::{Scores, duties};
pub use sandwich::Covariance;
pub(super) use sandwich::{Plan, Robust, of_clusters};
pub(super) use spread::Spread;
pub use summary::Summary;
pub(super) use summary::{Block, dependency_lines, p_value};
pub(super) use wald::Restrictions;
pub use wald::WaldTest;
