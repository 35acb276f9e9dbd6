//! The `clflow` command.

mod apply;
mod by;
mod check;
mod coding;
mod devices;
mod error;
mod fit;
mod glm;
mod input;
mod loaded;
mod output;
mod overwrite;
mod pca;
mod plot;
mod precompile;
mod ranks;
mod report;
mod selection;
mod source;
mod spread;
#[path = "../../text.rs"]
mod text;
mod totals;
mod tune;

use std::io::ErrorKind;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::error::Failure;

/// Linear regression and PCA on any OpenCL device.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// List the OpenCL devices
    Devices(devices::Arguments),
    /// Fit a linear regression, a generalised linear model or a lasso to files
    Fit(Box<fit::Arguments>),
    /// Apply a saved regression to a file
    Predict(apply::Prediction),
    /// Find the principal components of files
    Pca(pca::Arguments),
    /// Project a file onto saved components
    Transform(apply::Arguments),
    /// Find the fastest tile sizes for a device, and store them
    Tune(tune::Arguments),
    /// Check every primitive and a fit on a device, and measure its speed
    Check(check::Arguments),
    /// Compile every kernel ahead of time, for a service or a container
    Precompile(precompile::Arguments),
}

fn main() -> ExitCode {
    output::show_log();
    let outcome = match Arguments::parse().command {
        Command::Devices(arguments) => devices::run(&arguments),
        Command::Fit(arguments) => fit::run(&arguments),
        Command::Predict(arguments) => apply::predict(&arguments),
        Command::Pca(arguments) => pca::run(&arguments),
        Command::Transform(arguments) => apply::transform(&arguments),
        Command::Tune(arguments) => tune::run(&arguments),
        Command::Check(arguments) => check::run(&arguments),
        Command::Precompile(arguments) => precompile::run(&arguments),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        // The reader has had all that it wanted.
        Err(Failure::Output(error)) if error.kind() == ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(Failure::Told) => ExitCode::FAILURE,
        Err(failure) => {
            output::tell("error", &failure);
            ExitCode::FAILURE
        }
    }
}
