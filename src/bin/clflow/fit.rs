//! `clflow fit`.

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use clflow::ndarray::{Array2, Axis};
use clflow::{LinearModel, LinearRegression, Queue, Real, Trace};

use crate::devices::{self, Precision};
use crate::error::{Failure, Result};
use crate::input::CsvFile;
use crate::output;
use crate::ranks::Ranks;
use crate::report::Report;
use crate::source::{Files, Selection, note_dropped};

#[derive(clap::Args)]
pub struct Arguments {
    /// CSV files with headers, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The columns to predict
    #[arg(long, required = true, value_delimiter = ',', value_name = "NAME,…")]
    target: Vec<String>,
    /// The columns to predict from [default: every other numeric column]
    #[arg(long, value_delimiter = ',', value_name = "NAME,…")]
    features: Vec<String>,
    /// A column of weights, none negative
    #[arg(long, value_name = "NAME")]
    weights: Option<String>,
    /// A ridge penalty, or several to choose from by generalised cross-validation
    #[arg(long, value_delimiter = ',', value_name = "ALPHA,…", value_parser = parse_alpha, allow_hyphen_values = true)]
    ridge: Vec<f64>,
    /// Fit each value of this column separately
    #[arg(long, value_name = "NAME", conflicts_with_all = ["save", "batch_rows"])]
    by: Option<String>,
    /// The rows to hold in memory at a time [default: about 64 MiB of them]
    #[arg(long, value_name = "N")]
    batch_rows: Option<std::num::NonZero<usize>>,
    /// Save the model here, for `clflow predict`
    #[arg(long, value_name = "MODEL")]
    save: Option<PathBuf>,
    /// Write the device's timeline here, for ui.perfetto.dev; or its dependency graph, if the name ends in .dot
    #[arg(long, value_name = "JSON")]
    trace: Option<PathBuf>,
    /// Fit through the origin
    #[arg(long)]
    no_intercept: bool,
    /// The type that the data is held in [default: f64 if the device has it]
    #[arg(long)]
    precision: Option<Precision>,
    /// How to solve the normal equations
    #[arg(long, default_value = "auto")]
    solver: Solver,
    #[command(flatten)]
    device: devices::Choice,
    /// Share the files among the ranks that mpirun started; rank 0 prints
    #[arg(long, conflicts_with = "by")]
    mpi: bool,
    /// Print JSON instead of a table
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Solver {
    /// Cholesky, or the spectral solve if the features are collinear
    Auto,
    /// Fail if the features are collinear
    Cholesky,
    /// Always take the minimum-norm solution from an eigendecomposition
    Spectral,
}

fn parse_alpha(text: &str) -> Result<f64, &'static str> {
    text.trim()
        .parse()
        .ok()
        .filter(|alpha| (0.0..f64::INFINITY).contains(alpha))
        .ok_or("it must be a number, and not negative")
}

impl Arguments {
    fn regression(&self) -> LinearRegression {
        let options = LinearRegression::new().intercept(!self.no_intercept).solver(match self.solver {
            Solver::Auto => clflow::Solver::Auto,
            Solver::Cholesky => clflow::Solver::Cholesky,
            Solver::Spectral => clflow::Solver::Spectral,
        });
        if self.ridge.is_empty() { options } else { options.ridge_path(self.ridge.clone()) }
    }
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let ranks = Ranks::join(arguments.mpi)?;
    ranks.end(fit_and_trace(&ranks, arguments))
}

fn fit_and_trace(ranks: &Ranks, arguments: &Arguments) -> Result<()> {
    let trace = arguments.trace.as_deref().filter(|_| ranks.is_first());
    let queue = Queue::builder(&ranks.agree(arguments.device.context())?).trace(trace.is_some()).build();
    match arguments.precision.unwrap_or(Precision::widest(&queue)) {
        Precision::F32 => fit::<f32>(ranks, &queue, arguments)?,
        Precision::F64 => fit::<f64>(ranks, &queue, arguments)?,
    }
    trace.map_or(Ok(()), |path| write_trace(&queue.take_trace()?, path))
}

fn write_trace(trace: &Trace, path: &Path) -> Result<()> {
    let is_graph = path.extension().is_some_and(|extension| extension == "dot" || extension == "gv");
    let written =
        File::create(path).and_then(|file| if is_graph { trace.write_dot(file) } else { trace.write_perfetto(file) });
    written.map_err(|error| Failure::Input(format!("cannot write the trace to {}: {error}", path.display())))
}

fn fit<T: Real>(ranks: &Ranks, queue: &Queue, arguments: &Arguments) -> Result<()> {
    let Arguments { features, target, weights, by, .. } = arguments;
    let paths = ranks.share_of(&arguments.files)?;
    let first = ranks.agree(paths.first().map(|path| CsvFile::open(path)).transpose())?;
    let select = |first| Selection::new(first, features, target, weights.as_ref(), by.as_ref());
    let selection = ranks.as_first_has_it(first.as_ref().filter(|_| ranks.is_first()).map(select))?;
    let mut files = Files::<T>::new(&paths, first, &selection, arguments.batch_rows.map(usize::from));
    if let Some(by) = by {
        let reports = fit_groups(queue, arguments, &selection, files, by)?;
        let tables = || reports.iter().map(Report::to_string).collect::<Vec<_>>().join("\n\n");
        return if arguments.json { output::print_json(&reports) } else { output::print(tables()) };
    }
    let model = arguments.regression().fit_across(&ranks.team(queue), &mut files)?;
    let dropped = ranks.all_gather(Ok(files.dropped))?.into_iter().sum();
    if !ranks.is_first() {
        return Ok(());
    }
    let model = named(model, &selection)?;
    note_dropped(dropped);
    if let Some(path) = &arguments.save {
        model.save(path)?;
    }
    let report = Report::new(&model, dropped, None);
    if arguments.json { output::print_json(&report) } else { output::print(&report) }
}

/// A full fit for each value of the column `by`, in order of first appearance.
fn fit_groups<T: Real>(
    queue: &Queue,
    arguments: &Arguments,
    selection: &Selection,
    mut files: Files<'_, T>,
    by: &str,
) -> Result<Vec<Report>> {
    let (mut groups, mut places, mut unlabelled) = (Vec::<(String, Array2<T>)>::new(), HashMap::new(), 0);
    while let Some((rows, labels)) = files.read(Some(by))? {
        for (row, label) in rows.rows().into_iter().zip(labels) {
            let Some(label) = label else {
                unlabelled += 1;
                continue;
            };
            let place = *places.entry(label).or_insert_with_key(|label| {
                groups.push((label.clone(), Array2::zeros((0, row.len()))));
                groups.len() - 1
            });
            groups[place].1.push(Axis(0), row).expect("every row has the same columns");
        }
    }
    let (mut reports, mut dropped) = (Vec::new(), unlabelled);
    for (label, rows) in groups {
        let table = selection.complete_rows(&rows);
        dropped += table.dropped;
        match arguments.regression().fit_batch(queue, table.batch()) {
            Ok(model) => reports.push(Report::new(&named(model, selection)?, table.dropped, Some(label))),
            Err(clflow::Error::NoRows { .. }) => {
                output::tell("note", format!("left out the group {label:?}, which has no usable row"))
            }
            Err(error) => return Err(Failure::Input(format!("in the group {label:?}: {}", Failure::from(error)))),
        }
    }
    note_dropped(dropped);
    if reports.is_empty() { Err(Failure::Input("there are no rows to fit".into())) } else { Ok(reports) }
}

fn named<T: Real>(model: LinearModel<T>, selection: &Selection) -> Result<LinearModel<T>> {
    if model.is_rank_in_doubt() {
        output::tell(
            "warning",
            "the rank is in doubt, and a stream cannot be read again to settle it; fit from a file",
        );
    }
    Ok(model.with_names(selection.features.clone(), selection.targets.clone())?)
}
