//! `clflow devices`.

use clflow::{Context, Device, Queue};
use serde::Serialize;

use crate::error::Result;
use crate::output;

#[derive(clap::Args)]
pub struct Arguments {
    /// Print JSON instead of a table
    #[arg(long)]
    json: bool,
}

/// The option that other commands choose their device with.
#[derive(clap::Args)]
pub struct Choice {
    /// cpu, gpu, an index or part of a name [default: CLFLOW_DEVICE, or the best GPU]
    #[arg(long, value_name = "SELECTOR")]
    device: Option<String>,
}

impl Choice {
    pub fn context(&self) -> Result<Context> {
        self.context_for(None)
    }

    /// The default device has f64, if that `precision` is asked for and any has.
    pub fn context_for(&self, precision: Option<Precision>) -> Result<Context> {
        let device = match (&self.device, precision) {
            (Some(selector), _) => Device::select(selector),
            (None, Some(Precision::F64)) => Device::preferred_for_f64(),
            (None, _) => Device::preferred(),
        }?;
        Ok(Context::builder().device(device).build()?)
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Precision {
    F32,
    F64,
}

impl Precision {
    pub fn widest(queue: &Queue) -> Self {
        if queue.context().device().supports_f64() { Self::F64 } else { Self::F32 }
    }
}

#[derive(Serialize)]
struct Listing<'a> {
    index: usize,
    name: &'a str,
    kind: String,
    platform: &'a str,
    driver: &'a str,
    compute_units: usize,
    memory_bytes: u64,
    f64: bool,
    default: bool,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let devices = Device::all()?;
    // The list is most needed when CLFLOW_DEVICE matches nothing.
    let preferred = Device::preferred().inspect_err(|error| output::tell("warning", error)).ok();
    let listings = devices.iter().enumerate().map(|(index, device)| Listing {
        index,
        name: device.name(),
        kind: device.kind().to_string(),
        platform: device.platform(),
        driver: device.driver(),
        compute_units: device.compute_units(),
        memory_bytes: device.memory_bytes(),
        f64: device.supports_f64(),
        default: preferred.as_ref() == Some(device),
    });
    if arguments.json {
        return output::print_json(&listings.collect::<Vec<_>>());
    }
    let rows = listings.map(|device| {
        vec![
            format!("{}{}", device.index, if device.default { " (default)" } else { "" }),
            device.name.to_owned(),
            device.kind,
            device.platform.to_owned(),
            if device.f64 { "yes" } else { "no" }.to_owned(),
            device.compute_units.to_string(),
            format!("{:.1} GiB", device.memory_bytes as f64 / f64::from(1 << 30)),
        ]
    });
    let header = ["Index", "Name", "Kind", "Platform", "f64", "Units", "Memory"].map(String::from);
    output::print(output::table(header.into(), rows, 5))
}
