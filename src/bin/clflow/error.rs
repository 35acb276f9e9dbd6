//! Why a command failed.

use std::io;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// The input cannot be used, for the reason given.
    #[error("{0}")]
    Input(String),
    #[error("{}", without_call_site(.0))]
    Library(#[from] clflow::Error),
    #[error("cannot write the results: {0}")]
    Output(#[from] io::Error),
}

pub type Result<T, E = Failure> = std::result::Result<T, E>;

/// The library names its caller's file and line, which means nothing to the command's user.
fn without_call_site(error: &clflow::Error) -> String {
    let message = error.to_string();
    match message.split_once(" (at src") {
        Some((before, site)) => format!("{before}{}", site.split_once(')').map_or("", |(_, after)| after)),
        None => message,
    }
}
