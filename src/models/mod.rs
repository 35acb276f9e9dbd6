//! Statistical models.

mod regression;

pub use regression::{Estimate, GroupFits, LinearModel, LinearRegression, RidgePath, Rung, Solver};
