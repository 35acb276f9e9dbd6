//! The `clflow` command.

mod devices;
mod error;
mod fit;
mod input;
mod output;
mod predict;
mod report;
mod source;
mod tune;

use std::io::ErrorKind;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::error::Failure;

/// Linear regression on any OpenCL device.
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
    /// Fit a linear regression to CSV files
    Fit(fit::Arguments),
    /// Apply a saved model to a CSV file
    Predict(predict::Arguments),
    /// Find the fastest tile sizes for a device, and store them
    Tune(tune::Arguments),
}

fn main() -> ExitCode {
    output::show_log();
    let outcome = match Arguments::parse().command {
        Command::Devices(arguments) => devices::run(&arguments),
        Command::Fit(arguments) => fit::run(&arguments),
        Command::Predict(arguments) => predict::run(&arguments),
        Command::Tune(arguments) => tune::run(&arguments),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        // The reader has had all that it wanted.
        Err(Failure::Output(error)) if error.kind() == ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(failure) => {
            output::tell("error", &failure);
            ExitCode::FAILURE
        }
    }
}
