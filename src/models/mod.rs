//! Statistical models.

mod affine;
mod glm;
mod inference;
mod names;
mod pca;
mod placing;
mod regression;

pub use glm::{Family, Glm, GlmModel, Link, Penalty, PenaltyPath, Progress};
pub use inference::{Covariance, Estimate, Summary, WaldTest};
pub use pca::{Pca, PcaModel, TruncatedSvd};
#[cfg(test)]
pub(crate) use regression::exercise_gradient;
pub use regression::{
    FixedEffects, GroupFits, Influence, Interval, LinearModel, LinearRegression, RidgePath, Rung, Solver,
};
