//! `clflow predict` and `clflow transform`: applying a saved model to a file.

use std::io;
use std::path::PathBuf;

use clflow::ndarray::Array2;
use clflow::{LinearModel, PcaModel, Queue, Real};

use crate::devices;
use crate::error::{Failure, Result};
use crate::input::CsvFile;
use crate::pca::component_names;
use crate::source::default_batch_rows;

#[derive(clap::Args)]
pub struct Arguments {
    /// A model saved by --save
    model: PathBuf,
    /// A CSV file with the model's features, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    device: devices::Choice,
}

// Whatever is wrong with a file other than its type, the second attempt to load it says so again.
pub fn predict(arguments: &Arguments) -> Result<()> {
    fn with<T: Real>(model: &LinearModel<T>, arguments: &Arguments) -> Result<()> {
        apply(arguments, model.feature_names().zip(model.target_names()), |queue, x| model.predict(queue, x))
    }
    match LinearModel::<f32>::load(&arguments.model) {
        Ok(model) => with(&model, arguments),
        Err(_) => with(&LinearModel::<f64>::load(&arguments.model)?, arguments),
    }
}

pub fn transform(arguments: &Arguments) -> Result<()> {
    fn with<T: Real>(model: &PcaModel<T>, arguments: &Arguments) -> Result<()> {
        let components = component_names(model.components().nrows());
        apply(arguments, model.feature_names().zip(Some(&components[..])), |queue, x| model.transform(queue, x))
    }
    match PcaModel::<f32>::load(&arguments.model) {
        Ok(model) => with(&model, arguments),
        Err(_) => with(&PcaModel::<f64>::load(&arguments.model)?, arguments),
    }
}

/// Prints what `map` makes of the file's rows. `names` are those of its input and output columns.
fn apply<T: Real>(
    arguments: &Arguments,
    names: Option<(&[String], &[String])>,
    map: impl Fn(&Queue, &Array2<T>) -> clflow::Result<Array2<T>>,
) -> Result<()> {
    let Some((features, outputs)) = names else {
        return Err(Failure::Input("the model has no column names to match; save it after `with_names`".into()));
    };
    let (queue, mut file) = (arguments.device.context()?.queue(), CsvFile::open(&arguments.file)?);
    let (wanted, mut out) = (file.find_all(features)?, csv::Writer::from_writer(io::stdout().lock()));
    out.write_record(outputs).map_err(unwritable)?;
    loop {
        let (x, _) = file.read::<T>(&wanted, None, default_batch_rows::<T>(wanted.len() + outputs.len()))?;
        if x.nrows() == 0 {
            return Ok(out.flush()?);
        }
        for row in map(&queue, &x)?.rows() {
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
