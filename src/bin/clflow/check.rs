//! `clflow check`.

use clflow::diagnostics;

use crate::error::{Failure, Result};
use crate::{devices, output};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    device: devices::Choice,
    /// Print JSON, with every check's error
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let context = arguments.device.context()?;
    output::tell("note", format!("checking {}, which takes about a minute", context.device().name()));
    let report = diagnostics::check(&context.queue())?;
    let printed = if arguments.json { output::print_json(&report) } else { output::print(&report) };
    if report.passed { printed } else { Err(Failure::Input("some results are wrong on this device".into())) }
}
