//! `clflow predict`.

use std::io;
use std::path::PathBuf;

use clflow::{LinearModel, Real};

use crate::devices;
use crate::error::{Failure, Result};
use crate::input::CsvFile;
use crate::source::default_batch_rows;

#[derive(clap::Args)]
pub struct Arguments {
    /// A model saved by `clflow fit --save`
    model: PathBuf,
    /// A CSV file with the model's features, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    device: devices::Choice,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    match LinearModel::<f32>::load(&arguments.model) {
        Ok(model) => predict(&model, arguments),
        // Whatever else is wrong with the file, this says so again.
        Err(_) => predict(&LinearModel::<f64>::load(&arguments.model)?, arguments),
    }
}

fn predict<T: Real>(model: &LinearModel<T>, arguments: &Arguments) -> Result<()> {
    let (Some(features), Some(targets)) = (model.feature_names(), model.target_names()) else {
        return Err(Failure::Input("the model has no column names to match; save it after `with_names`".into()));
    };
    let (queue, mut file) = (arguments.device.context()?.queue(), CsvFile::open(&arguments.file)?);
    let (wanted, mut out) = (file.find_all(features)?, csv::Writer::from_writer(io::stdout().lock()));
    out.write_record(targets).map_err(unwritable)?;
    loop {
        let (x, _) = file.read::<T>(&wanted, None, default_batch_rows::<T>(wanted.len() + targets.len()))?;
        if x.nrows() == 0 {
            return Ok(out.flush()?);
        }
        for row in model.predict(&queue, &x)?.rows() {
            out.write_record(row.iter().map(|value| if value.is_nan() { String::new() } else { value.to_string() }))
                .map_err(unwritable)?;
        }
    }
}

/// Keeps the error's kind, so that a closed pipe is still known for one.
fn unwritable(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}
