//! The solvers and the rungs, which options ask for and models report.

use std::fmt;

use serde::{Deserialize, Serialize};

/// How the normal equations are solved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Solver {
    /// Cholesky, and the spectral solve if the features prove collinear. A fitted model never reports this.
    #[default]
    Auto,
    /// Cholesky alone. Collinear features are [`Error::Collinear`](crate::Error::Collinear); constant ones are still
    /// allowed.
    Cholesky,
    /// An eigendecomposition, which drops directions at the noise floor and gives the minimum-norm solution.
    Spectral,
}

/// A step of the precision ladder. Each costs more than the one before, and is more accurate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Rung {
    /// One pass that sums short runs in f32. For f64 data it means [`OnePass`](Self::OnePass).
    OnePassF32,
    /// One pass, in f64 wherever the device has it. Where that is slow, f32 data is summed in pairs of f32 if that
    /// loses no digit.
    OnePass,
    /// Then corrections from residuals in twice the precision, each a pass of its own.
    Refined,
    /// A second Gram matrix, of the whitened features, and then corrections. It finds directions that the first cannot
    /// see.
    SecondGram,
}

impl fmt::Display for Solver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Auto => "auto",
            Self::Cholesky => "cholesky",
            Self::Spectral => "spectral",
        })
    }
}

impl fmt::Display for Rung {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::OnePassF32 => "one-pass-f32",
            Self::OnePass => "one-pass",
            Self::Refined => "refined",
            Self::SecondGram => "second-gram",
        })
    }
}
