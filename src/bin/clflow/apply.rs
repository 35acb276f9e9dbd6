//! `clflow predict` and `clflow transform`: applying a saved model to a file.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use clflow::ndarray::{Array2, ArrayView2, s};
use clflow::{Batch, Error, GlmModel, Interval, LinearModel, PcaModel, Queue, Real};

use crate::error::{Failure, Result};
use crate::input::{self, Input, Table, Wanted};
use crate::loaded::Loaded;
use crate::output::{self, inert, inert_cell};
use crate::pca::component_names;
use crate::selection::Selection;
use crate::source::default_batch_rows;
use crate::{devices, overwrite};

#[derive(clap::Args)]
pub struct Arguments {
    /// A model saved by --save
    model: PathBuf,
    /// A CSV, Parquet or .npy file with the model's features, or - for standard input
    file: Input,
    /// Columns to copy in front of the results, such as an ID
    #[arg(long, value_delimiter = ',', value_name = "NAME,…")]
    keep: Vec<String>,
    #[command(flatten)]
    device: devices::Choice,
    #[command(flatten)]
    reading: input::Options,
}

#[derive(clap::Args)]
#[group(skip)]
pub struct Prediction {
    #[command(flatten)]
    files: Arguments,
    /// Add the two ends of an interval beside each prediction
    #[arg(long)]
    interval: Option<Kind>,
    /// The interval's probability
    #[arg(long, default_value = "0.95", requires = "interval")]
    level: f64,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    /// For the target's mean
    Confidence,
    /// For a new value of it
    Prediction,
}

/// The columns that a model reads and writes.
#[derive(Default)]
struct Names<'a> {
    features: Option<&'a [String]>,
    references: &'a [(String, String)],
    /// Each absorbed factor's column, and the codes of the levels that have effects.
    factors: Vec<(String, HashMap<&'a str, u32>)>,
    offset: Option<&'a str>,
    outputs: Vec<String>,
}

/// A saved model's bytes. They are read once, since they may come from a pipe.
struct Saved<'a> {
    path: &'a Path,
    bytes: Vec<u8>,
}

impl<'a> Saved<'a> {
    fn read(path: &'a Path) -> Result<Self> {
        let bytes = std::fs::read(path).map_err(|error| Failure::Input(format!("{}: {error}", path.display())))?;
        Ok(Self { path, bytes })
    }

    fn is_glm(&self) -> bool {
        self.bytes.starts_with(b"CLFLOWG")
    }

    /// Whatever is wrong with a file other than its type, the attempt in f64 says so again.
    fn open<M>(&self, from_bytes: impl FnOnce(&[u8]) -> clflow::Result<M>) -> Result<M> {
        from_bytes(&self.bytes).map_err(|error| match error {
            Error::InvalidArgument { message, .. } => Failure::Input(format!("{}: {message}", self.path.display())),
            other => other.into(),
        })
    }
}

pub fn predict(arguments: &Prediction) -> Result<()> {
    let saved = Saved::read(&arguments.files.model)?;
    if saved.is_glm() {
        return match saved.open(GlmModel::<f32>::from_bytes) {
            Ok(model) => predict_means(&model, arguments),
            Err(_) => predict_means(&saved.open(GlmModel::<f64>::from_bytes)?, arguments),
        };
    }
    match saved.open(LinearModel::<f32>::from_bytes) {
        Ok(model) => predict_with(&model, arguments),
        Err(_) => predict_with(&saved.open(LinearModel::<f64>::from_bytes)?, arguments),
    }
}

fn predict_means<T: Real>(model: &GlmModel<T>, arguments: &Prediction) -> Result<()> {
    if arguments.interval.is_some() {
        return Err(Failure::Input("only least squares gives intervals, and this model is a GLM or a lasso".into()));
    }
    let (features, references, offset) = (model.feature_names(), model.reference_levels(), model.offset_name());
    let (outputs, count) = (model.target_names().unwrap_or_default().to_vec(), model.coefficients().nrows());
    apply(&arguments.files, Names { features, references, offset, outputs, factors: Vec::new() }, |queue, rows, _| {
        let x = rows.slice(s![.., ..count]);
        model.predict_batch(
            queue,
            (count..rows.ncols()).fold(Batch::unlabelled(&x), |batch, j| batch.offset_view(rows.column(j))),
        )
    })
}

fn predict_with<T: Real>(model: &LinearModel<T>, Prediction { files, interval, level }: &Prediction) -> Result<()> {
    let tables = model.fixed_effects().into_iter().flat_map(|effects| effects.factors());
    let factors = model.absorbed_labels().iter().zip(tables).map(|((column, labels), table)| {
        let known = labels.iter().zip(0..).zip(table.column(0)).filter(|(_, effect)| !effect.is_nan());
        (column.clone(), known.map(|((label, code), _)| (label.as_str(), code)).collect())
    });
    let endings = &["", "_lower", "_upper"][..if interval.is_some() { 3 } else { 1 }];
    let outputs = model
        .target_names()
        .into_iter()
        .flatten()
        .flat_map(|name| endings.iter().map(move |end| format!("{name}{end}")));
    let (features, references) = (model.feature_names(), model.reference_levels());
    apply(
        files,
        Names { features, references, factors: factors.collect(), offset: None, outputs: outputs.collect() },
        |queue, x, codes| {
            let batch = codes.columns().into_iter().fold(Batch::unlabelled(&x), Batch::absorb);
            let predictions = model.predict_batch(queue, batch.clone())?;
            let kind = match interval {
                None => return Ok(predictions),
                Some(Kind::Confidence) => Interval::Confidence,
                Some(Kind::Prediction) => Interval::Prediction,
            };
            let ends = model.predict_interval(queue, batch, kind, *level)?;
            Ok(Array2::from_shape_fn((predictions.nrows(), 3 * predictions.ncols()), |(i, j)| match j % 3 {
                0 => predictions[(i, j / 3)],
                end => T::from_f64(ends[(i, j / 3, end - 1)]),
            }))
        },
    )
}

pub fn transform(arguments: &Arguments) -> Result<()> {
    fn with<T: Real>(model: &PcaModel<T>, arguments: &Arguments) -> Result<()> {
        let names = Names {
            features: model.feature_names(),
            outputs: component_names(model.components().nrows()),
            ..Names::default()
        };
        apply(arguments, names, |queue, x, _| model.transform(queue, x))
    }
    let saved = Saved::read(&arguments.model)?;
    match saved.open(PcaModel::<f32>::from_bytes) {
        Ok(model) => with(&model, arguments),
        Err(_) => with(&saved.open(PcaModel::<f64>::from_bytes)?, arguments),
    }
}

/// Prints what `map` makes of the features, with any offset, and the codes of the file's rows.
fn apply<T: Real>(
    arguments: &Arguments,
    Names { features, references, factors, offset, outputs }: Names<'_>,
    map: impl Fn(&Queue, ArrayView2<'_, T>, ArrayView2<'_, u32>) -> clflow::Result<Array2<T>>,
) -> Result<()> {
    let Some(features) = features else {
        return Err(Failure::Input("the model has no column names to match; save it after `with_names`".into()));
    };
    overwrite::refuse(std::slice::from_ref(&arguments.file), &[])?;
    let absorbed: Vec<_> = factors.iter().map(|(column, _)| column.clone()).collect();
    let queue = arguments.device.context()?.queue();
    let offset = offset.map(String::from);
    let table = Table::open(
        &arguments.file,
        arguments.reading,
        &[features, &absorbed, offset.as_slice(), &arguments.keep].concat(),
    )?;
    table.tell_notes();
    let selection = Selection { absorbed, offset, ..Selection::for_features(&table, features, references) };
    let width = selection.width();
    let kept = table.find_all(&arguments.keep)?;
    let header = header(kept.iter().map(|&column| table.columns[column].name.clone()).collect(), &outputs);
    let (count, wanted) = (kept.len(), Wanted { keeps_blank_rows: true, kept, ..selection.wanted(&table, false)? });
    let mut out = csv::Writer::from_writer(io::stdout().lock());
    // The header waits for the first rows, so that a small file with a fault prints nothing.
    let mut header = Some(header);
    let mut write = |Loaded { numbers: x, codes }: Loaded<T>, kept: Vec<String>| {
        let x = Array2::from_shape_vec((x.len() / width, width), x).expect("every row is whole");
        let codes = ArrayView2::from_shape((x.nrows(), factors.len()), &codes).expect("every row is whole");
        let mapped = map(&queue, x.view(), codes)?;
        header.take().map_or(Ok(()), |header| out.write_record(header)).map_err(unwritable)?;
        let cell = |value: &T| if value.is_nan() { String::new() } else { value.to_string() };
        for (i, row) in mapped.rows().into_iter().enumerate() {
            let kept = kept[i * count..][..count].iter().map(|text| inert_cell(text));
            out.write_record(kept.chain(row.iter().map(cell))).map_err(unwritable)?;
        }
        Result::<()>::Ok(out.flush()?)
    };

    let (mut x, mut unknown, room) = (Loaded::default(), 0, default_batch_rows::<T>(width + outputs.len()) * width);
    // Blank rows wait for a row below them, since spreadsheets pad the end of a table with them.
    let (mut blank, mut kept) = (0, Vec::new());
    for block in table.read::<T>(wanted) {
        let block = block?;
        let (rows, filled) = (
            selection.rows(&block),
            if block.blank_rows.end == block.rows { block.blank_rows.start } else { block.rows },
        );
        let waiting = if filled > 0 { std::mem::take(&mut blank) } else { 0 };
        for row in std::iter::repeat_n(None, waiting).chain((0..filled).map(Some)) {
            let labels = row.map_or(&[][..], |row| &block.row(row).1[selection.coded().count()..]);
            let code =
                |j: usize| labels.get(j).copied().flatten().map(|text| factors[j].1.get(&*block.texts[text as usize]));
            x.codes.extend((0..factors.len()).map(|j| code(j).flatten().copied().unwrap_or(u32::MAX)));
            kept.extend((0..count).map(|j| row.map(|row| block.kept[row * count + j].clone()).unwrap_or_default()));
            match row {
                Some(row) => {
                    unknown += usize::from(
                        !rows.append(row, &mut x.numbers) || (0..factors.len()).any(|j| code(j) == Some(None)),
                    )
                }
                None => x.numbers.resize(x.numbers.len() + width, T::nan()),
            }
            if x.numbers.len() == room {
                write(std::mem::take(&mut x), std::mem::take(&mut kept))?;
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
    write(x, kept)
}

/// The `kept` columns, and then the `outputs`. One that would repeat a kept name, as a target's does, gets an ending.
fn header(kept: Vec<String>, outputs: &[String]) -> Vec<String> {
    let outputs =
        outputs.iter().map(|name| if kept.contains(name) { format!("{name}_predicted") } else { name.clone() });
    kept.iter().cloned().chain(outputs).map(|name| inert(&name)).collect()
}

/// Keeps the error's kind, so that a closed pipe is still known for one.
fn unwritable(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}
