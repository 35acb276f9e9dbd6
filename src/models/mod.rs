//! Statistical models.

mod regression;

pub use regression::{LinearModel, LinearRegression, Solver};
