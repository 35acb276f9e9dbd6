//! Why a command failed.

use std::io;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// The input cannot be used, for the reason given.
    #[error("{0}")]
    Input(String),
    #[error("{}", .0.message())]
    Library(#[from] clflow::Error),
    /// The cause has been shown, here or by another rank.
    #[error("see above")]
    Told,
    #[error("cannot write the results: {0}")]
    Output(#[from] io::Error),
}

pub type Result<T, E = Failure> = std::result::Result<T, E>;
