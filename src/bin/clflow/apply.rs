//! `clflow predict` and `clflow transform`: applying a saved model to a file.

use std::io;
use std::path::PathBuf;

use clflow::ndarray::Array2;
use clflow::{LinearModel, PcaModel, Queue, Real};

use crate::error::{Failure, Result};
use crate::input::{self, Input, Table, Wanted};
use crate::output::{self, inert};
use crate::pca::component_names;
use crate::selection::Selection;
use crate::source::default_batch_rows;
use crate::{devices, overwrite};

#[derive(clap::Args)]
pub struct Arguments {
    /// A model saved by --save
    model: PathBuf,
    /// A CSV or .npy file with the model's features, or - for standard input
    file: Input,
    #[command(flatten)]
    device: devices::Choice,
    #[command(flatten)]
    reading: input::Options,
}

// Whatever is wrong with a file other than its type, the second attempt to load it says so again.
pub fn predict(arguments: &Arguments) -> Result<()> {
    fn with<T: Real>(model: &LinearModel<T>, arguments: &Arguments) -> Result<()> {
        let names = model.feature_names().zip(model.target_names());
        apply(arguments, names, model.reference_levels(), |queue, x| model.predict(queue, x))
    }
    match LinearModel::<f32>::load(&arguments.model) {
        Ok(model) => with(&model, arguments),
        Err(_) => with(&LinearModel::<f64>::load(&arguments.model)?, arguments),
    }
}

pub fn transform(arguments: &Arguments) -> Result<()> {
    fn with<T: Real>(model: &PcaModel<T>, arguments: &Arguments) -> Result<()> {
        let components = component_names(model.components().nrows());
        apply(arguments, model.feature_names().zip(Some(&components[..])), &[], |queue, x| model.transform(queue, x))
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
    references: &[(String, String)],
    map: impl Fn(&Queue, &Array2<T>) -> clflow::Result<Array2<T>>,
) -> Result<()> {
    let Some((features, outputs)) = names else {
        return Err(Failure::Input("the model has no column names to match; save it after `with_names`".into()));
    };
    overwrite::refuse(std::slice::from_ref(&arguments.file), &[])?;
    let (queue, table) =
        (arguments.device.context()?.queue(), Table::open(&arguments.file, arguments.reading, features)?);
    table.tell_notes();
    let selection = Selection::for_features(&table, features, references);
    let wanted = Wanted { keeps_blank_rows: true, ..selection.wanted(&table, false)? };
    let mut out = csv::Writer::from_writer(io::stdout().lock());
    // The header waits for the first rows, so that a small file with a fault prints nothing.
    let mut header = Some(outputs.iter().map(|name| inert(name)));
    let mut write = |x: Vec<T>| {
        let x = Array2::from_shape_vec((x.len() / features.len(), features.len()), x).expect("every row is whole");
        let mapped = map(&queue, &x)?;
        header.take().map_or(Ok(()), |header| out.write_record(header)).map_err(unwritable)?;
        let cell = |value: &T| if value.is_nan() { String::new() } else { value.to_string() };
        mapped.rows().into_iter().try_for_each(|row| out.write_record(row.iter().map(cell))).map_err(unwritable)?;
        Result::<()>::Ok(out.flush()?)
    };

    let (mut x, mut unknown, room) =
        (Vec::new(), 0, default_batch_rows::<T>(features.len() + outputs.len()) * features.len());
    // Blank rows wait for a row below them, since spreadsheets pad the end of a table with them.
    let mut blank = 0;
    for block in table.read::<T>(wanted) {
        let block = block?;
        let (rows, filled) = (
            selection.rows(&block),
            if block.blank_rows.end == block.rows { block.blank_rows.start } else { block.rows },
        );
        let waiting = if filled > 0 { std::mem::take(&mut blank) } else { 0 };
        for row in std::iter::repeat_n(None, waiting).chain((0..filled).map(Some)) {
            match row {
                Some(row) => unknown += usize::from(!rows.append(row, &mut x)),
                None => x.resize(x.len() + features.len(), T::nan()),
            }
            if x.len() == room {
                write(std::mem::take(&mut x))?;
            }
        }
        blank += block.rows - filled;
    }
    if blank > 0 {
        output::tell("note", format!("left out the blank rows at the end of the file, {blank} in all"));
    }
    if unknown > 0 {
        output::tell(
            "warning",
            format!("left {unknown} of the rows empty, for a category that the model has not seen"),
        );
    }
    write(x)
}

/// Keeps the error's kind, so that a closed pipe is still known for one.
fn unwritable(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}
