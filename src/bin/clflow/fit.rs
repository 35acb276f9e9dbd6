//! `clflow fit`.

use std::path::PathBuf;

use clap::ValueEnum;
use clflow::ndarray::Axis;
use clflow::{Context, Device, LinearRegression, Queue, Real};

use crate::error::{Failure, Result};
use crate::input::CsvFile;
use crate::output;
use crate::report::Report;

#[derive(clap::Args)]
pub struct Arguments {
    /// A CSV file with a header, or - for standard input
    file: PathBuf,
    /// The columns to predict
    #[arg(long, required = true, value_delimiter = ',', value_name = "NAME,…")]
    target: Vec<String>,
    /// The columns to predict from [default: every other numeric column]
    #[arg(long, value_delimiter = ',', value_name = "NAME,…")]
    features: Vec<String>,
    /// Fit through the origin
    #[arg(long)]
    no_intercept: bool,
    /// The type that the data is held in [default: f64 if the device has it]
    #[arg(long)]
    precision: Option<Precision>,
    /// How to solve the normal equations
    #[arg(long, default_value = "auto")]
    solver: Solver,
    /// cpu, gpu, an index or part of a name [default: CLFLOW_DEVICE, or the best GPU]
    #[arg(long, value_name = "SELECTOR")]
    device: Option<String>,
    /// Print JSON instead of a table
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Precision {
    F32,
    F64,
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

pub fn run(arguments: &Arguments) -> Result<()> {
    let device = arguments.device.as_deref().map_or_else(Device::preferred, Device::select)?;
    let precision = arguments.precision.unwrap_or(if device.supports_f64() { Precision::F64 } else { Precision::F32 });
    let queue = Context::builder().device(device).build()?.queue();
    let report = match precision {
        Precision::F32 => fit::<f32>(&queue, arguments)?,
        Precision::F64 => fit::<f64>(&queue, arguments)?,
    };
    if arguments.json { output::print_json(&report) } else { output::print(&report) }
}

fn fit<T: Real>(queue: &Queue, arguments: &Arguments) -> Result<Report> {
    let mut file = CsvFile::open(&arguments.file)?;
    let (features, targets) = choose_columns(&file, arguments)?;
    let data = file.read::<T>(&[&features[..], &targets].concat(), usize::MAX)?;
    if file.dropped > 0 {
        output::tell(
            "note",
            format!("dropped {} of {} rows for missing values", file.dropped, file.dropped + data.nrows()),
        );
    }
    let solver = match arguments.solver {
        Solver::Auto => clflow::Solver::Auto,
        Solver::Cholesky => clflow::Solver::Cholesky,
        Solver::Spectral => clflow::Solver::Spectral,
    };
    let (x, y) = data.view().split_at(Axis(1), features.len());
    let model = LinearRegression::new().intercept(!arguments.no_intercept).solver(solver).fit(queue, x, y)?;
    let names = |indices: &[usize]| indices.iter().map(|&index| file.columns[index].name.clone()).collect();
    Ok(Report::new(&model, !arguments.no_intercept, names(&features), names(&targets), data.nrows(), file.dropped))
}

/// The indices of the features and of the targets.
fn choose_columns(file: &CsvFile, arguments: &Arguments) -> Result<(Vec<usize>, Vec<usize>)> {
    let find = |names: &[String]| names.iter().map(|name| file.find(name.trim())).collect::<Result<Vec<usize>>>();
    let (mut features, targets) = (find(&arguments.features)?, find(&arguments.target)?);
    if let Some(&both) = features.iter().find(|index| targets.contains(index)) {
        return Err(Failure::Input(format!("{:?} is both a feature and a target", file.columns[both].name)));
    }
    if arguments.features.is_empty() {
        for (index, column) in file.columns.iter().enumerate().filter(|(index, _)| !targets.contains(index)) {
            match column {
                _ if column.name.is_empty() => {
                    output::tell("note", format!("left out column {}, which has no name", index + 1))
                }
                _ if !column.is_numeric => {
                    output::tell("note", format!("left out {:?}, which is not numeric", column.name))
                }
                _ => features.push(index),
            }
        }
    }
    if features.is_empty() {
        return Err(Failure::Input(format!("{} has no numeric column to use as a feature", file.name)));
    }
    Ok((features, targets))
}
